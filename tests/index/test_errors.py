"""Bad input is refused before any kernel sees it, with a message that says where."""

import numpy as np
import pytest
import scipy.sparse

import voisin
from voisin import Index

ROWS = [[0.0, 1.0], [4.0, 1.0], [9.0, 1.0]]


def with_value(value, row, column, count=200_000):
    rows = np.ones((count, 2))
    rows[row:, column] = value
    return rows


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([[2, 10], [np.nan, 90], [5, 30]], {}, "Row 1 of rows has NaN in column 0"),
        (with_value(-np.inf, 140_001, 1), {}, "Row 140001 of rows has an infinite value in column 1"),
        (np.ma.masked_equal([[1, 2], [3, -9]], -9), {}, "Row 1 of rows has NaN in column 1"),
        ([[1, 2], [3, None]], {}, "Row 1 of rows has None in column 1"),
        ([[1, 2], [3, "x"]], {}, "Row 1 of rows has 'x' in column 1, which is not a real number"),
        ([[1j]], {}, "not a real number"),
        ([[10**400]], {}, "Row 0 of rows has an infinite value in column 0"),
        ([[1, 2], [3]], {}, "Row 1 of rows has length 1 and row 0 has 2"),
        ([1, 2, 3], {}, r"2-D array.*reshape\(-1, 1\)"),
        ([], {}, "is empty"),
        (np.empty((0, 3)), {}, "rows is empty"),
        (np.empty((3, 0)), {}, "rows is empty"),
        (np.broadcast_to(0.0, (2**31, 1)), {}, "the limit is"),
        (scipy.sparse.eye(3), {"metric": "canberra"}, "cannot search sparse rows"),
        ([[1, 1], [0, 0]], {"metric": "cosine"}, "Row 1 of rows is all zeros"),
        ([[1, 1], [0, 1e200]], {"metric": "inner_product"}, "Row 1 of rows has a value beyond 1e.150"),
        (ROWS, {"metric": "euclidian"}, "Unknown metric 'euclidian'.*Did you mean 'euclidean'"),
        (ROWS, {"method": "kd_tree"}, "Unknown method 'kd_tree'.*Did you mean 'kdtree'"),
        (ROWS, {"method": "kdtree", "metric": "inner_product"}, "use method='scan'"),
        (ROWS, {"threads": 0}, "threads must be at least 1"),
        (ROWS, {"recall": 95}, "recall must be"),
        (ROWS, {"seed": "x"}, "seed must be a whole number"),
    ],
)
def test_bad_rows_and_options(rows, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Index(rows, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda index: index.query([[1, 2, 3]], 1), "queries has 3 columns, but the index has 2"),
        (lambda index: index.query([1, 2], 1), r"reshape\(1, -1\)"),
        (lambda index: index.query(with_value(np.nan, 550_000, 1, 560_000), 1), "Row 550000 of queries has NaN"),
        (lambda index: index.query(ROWS, 4), "k is 4, but .* only 3"),
        (lambda index: index.query(ROWS, 0), "k must be at least 1"),
        (lambda index: index.query(ROWS, 1.5), "k must be a whole number"),
        (lambda index: index.query(ROWS, True), "k must be a whole number"),
        (lambda index: index.query(np.broadcast_to(0.0, (10**13, 2)), 3), "answer would take .* GB"),
        (lambda index: index.query_self(3), "k is 3, but .* other rows .* only 2"),
        (lambda index: index.query_radius(ROWS, -1), "r is -1"),
        (lambda index: index.query_radius(ROWS, [1, np.nan, 1]), r"r\[1\] is nan"),
        (lambda index: index.count_radius(ROWS, [1, 2]), "one for each of the 3 queries"),
        (lambda index: index.count_radius(ROWS, "far"), "r must be a number"),
        (lambda index: index.count_radius([[np.inf, 0]], 1), "Row 0 of queries has an infinite value"),
    ],
)
def test_bad_queries_leave_the_index_working(call, message):
    index = Index(ROWS)
    with pytest.raises((TypeError, ValueError, MemoryError), match=message):
        call(index)
    assert index.query([[5, 1]], 2)[1].tolist() == [[1, 2]]


@pytest.mark.parametrize("p", [0, -1, np.nan, "3"])
def test_minkowski_needs_a_positive_p(p):
    with pytest.raises(ValueError, match="p must be a positive number"):
        voisin.metrics.Minkowski(p)


def test_neighborhoods_index_like_a_list():
    found = Index(ROWS).query_radius(ROWS, 4)
    assert len(found) == 3
    assert found[-2][1].tolist() == [1, 0]
    with pytest.raises(IndexError, match="no query 3"):
        found[3]
