"""Sparse rows give the same bits as dense ones, without ever being made dense."""

import numpy as np
import oracle
import pytest
import terrains
from oracle import assert_same
from scipy import sparse

from voisin import Index, metrics


def thinned(terrain, seed):
    rng = np.random.default_rng(seed)
    values = terrain(rng, 620, 40) * (rng.random((620, 40)) < rng.random(40) ** 4)
    return np.split(values, [600])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "cosine", "inner_product", 3])
def test_sparse_rows_equal_the_oracle(metric):
    for seed, terrain in enumerate(terrains.ALL):
        rows, queries = thinned(terrain, seed)
        if metric == "cosine":
            rows, queries = rows[rows.any(axis=1)], queries[queries.any(axis=1)]
        if not len(queries):
            continue
        index = Index(sparse.csr_array(rows), metric if isinstance(metric, str) else metrics.Minkowski(metric))
        everything = oracle.distances(rows, queries, metric)
        for k in (1, 8, min(30, len(rows))):
            assert_same(index.query(sparse.coo_matrix(queries), k), oracle.nearest(everything, k))
        if metric in ("euclidean", "cosine"):
            radii = np.sort(everything, axis=1)[:, 9]
            assert_same(index.query_radius(queries, radii), oracle.within(everything, radii))
            assert_same(index.query_self(3), oracle.nearest_others(oracle.distances(rows, rows, metric), 3))


def test_values_whose_squares_overflow():
    rows = np.array([[1e200, 0, 1], [1e200, 0, 3], [0, 1, 0], [-1e154, 0, 0], [1e154, 1, 0]])
    assert_same(Index(sparse.csr_array(rows)).query(rows, 2), oracle.nearest(oracle.distances(rows, rows), 2))


def test_sparse_queries_of_dense_rows_and_weights():
    rows, queries = thinned(terrains.grid, 0)
    weights = np.arange(40) / 7
    squares = sum((rows[:, axis] - queries[:, [axis]]) ** 2 * weight for axis, weight in enumerate(weights))
    expected = oracle.nearest(np.sqrt(squares), 4)
    for stored in (rows, sparse.csc_array(rows)):
        assert_same(Index(stored, metrics.Euclidean(weights)).query(sparse.csr_array(queries), 4), expected)


def test_a_trillion_columns_repeated_entries_and_empty_rows():
    rows = sparse.csr_array(([1, 2, 0, 4], [10**12, 10**12, 7, 5], [0, 3, 3, 4]), (3, 10**12 + 1))
    query = sparse.csr_array(([3], [10**12], [0, 1]), (1, 10**12 + 1))
    distances, ids = Index(rows).query(query, 3)
    assert (distances.tolist(), ids.tolist()) == ([[0, 3, 5]], [[0, 1, 2]])
    assert rows.nnz == 4
    assert Index(sparse.csr_array((2, 3))).query([[0, 3, 4]], 2)[0].tolist() == [[5, 5]]


def test_bad_sparse_input():
    rows = sparse.csr_array(np.eye(3))
    with pytest.raises(ValueError, match="Row 1 of queries has NaN in column 2"):
        Index(rows).query(sparse.csr_array([[0, 0, 1], [0, 0, np.nan]]), 1)
    with pytest.raises(ValueError, match="Row 1 of rows is all zeros"):
        Index(sparse.csr_array([[1, 0], [0, 0]]), "cosine")
    with pytest.raises(ValueError, match="cannot search sparse rows"):
        Index(rows, method="kdtree")
    damaged = [rows, rows.tocsc(copy=True), rows.tocoo(copy=True)]
    damaged[0].indices[1] = damaged[1].indices[1] = damaged[2].row[1] = 2_000_000_000
    for matrix in damaged:
        with pytest.raises(ValueError, match="not a valid sparse matrix"):
            Index(matrix)
