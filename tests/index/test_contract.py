"""Every way to search equals the naive oracle, bit for bit."""

import pickle

import numpy as np
import oracle
import pytest
import terrains
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from oracle import assert_same
from terrains import rows_and_queries

METRICS = ["euclidean", "manhattan", "chebyshev", "cosine", "inner_product", 3, 1.5, 0.5, 1.7]


def check(index, rows, queries, ks, metric="euclidean"):
    everything = oracle.distances(rows, queries, metric)
    for k in ks:
        assert_same(index.query(queries, k), oracle.nearest(everything, k))
    # Radii that rows lie on exactly.
    radii = oracle.nearest(everything, ks[-1])[0][np.arange(len(queries)), np.arange(len(queries)) % ks[-1]]
    expected = oracle.within(everything, radii)
    assert_same(index.query_radius(queries, radii), expected)
    assert_same([index.count_radius(queries, radii)], [np.diff(expected[0])])


@pytest.mark.core
@pytest.mark.parametrize("width", [1, 3, 21, 150])
@pytest.mark.parametrize("terrain", terrains.ALL)
def test_euclidean_equals_the_oracle(build, terrain, width):
    rows, queries = rows_and_queries(terrain, 4100, 37, width)
    check(build(rows), rows, queries, ks=[1, 10, 16, 17, 150])


@pytest.mark.parametrize("metric", METRICS[1:])
def test_every_other_metric_equals_the_oracle(build, metric):
    for seed, terrain in enumerate(terrains.ALL):
        rows, queries = rows_and_queries(terrain, 2100, 13, [2, 5, 19][seed % 3], seed)
        check(build(rows, metric), rows, queries, ks=[1, 7, 40], metric=metric)


@pytest.mark.core
@settings(max_examples=150, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    terrain=st.sampled_from(terrains.ALL),
    count=st.one_of(st.integers(1, 200), st.integers(1000, 3000)),
    asked=st.integers(1, 20),
    width=st.integers(1, 70),
    share=st.one_of(st.floats(0, 0.02), st.floats(0, 1)),
    threads=st.integers(1, 4),
    seed=st.integers(0, 2**32),
)
def test_any_shape_equals_the_oracle(build, terrain, count, asked, width, share, threads, seed):
    rows, queries = rows_and_queries(terrain, count, asked, width, seed)
    check(build(rows, threads=threads), rows, queries, ks=[max(1, round(share * count))])


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.uint8, np.int16, np.int64, ">f8", np.longdouble, bool])
def test_any_dtype_is_searched_as_its_float64_values(build, dtype):
    rng = np.random.default_rng(0)
    rows = (rng.normal(size=(1500, 12)) * 40).round(1).clip(0 if dtype in (np.uint8, bool) else -200, 200).astype(dtype)
    queries = np.concatenate([rows[:5].astype(float), rng.normal(size=(5, 12)) * 40])
    assert_same(build(rows).query(queries, 5), oracle.nearest(oracle.distances(rows, queries), 5))


@pytest.mark.parametrize("width", [2, 40])
@pytest.mark.parametrize("terrain", [terrains.gaussian, terrains.duplicates, terrains.grid])
def test_query_self_leaves_each_row_out_by_its_id(build, terrain, width):
    rows = terrain(np.random.default_rng(0), 1200, width)
    everything, index = oracle.distances(rows, rows), build(rows)
    for k in (1, 15, 16, 1199):
        assert_same(index.query_self(k), oracle.nearest_others(everything, k))


def test_query_self_by_cosine(build):
    rows = terrains.grid(np.random.default_rng(0), 1100, 4)
    assert_same(build(rows, "cosine").query_self(3), oracle.nearest_others(oracle.distances(rows, rows, "cosine"), 3))


@pytest.mark.core
@pytest.mark.parametrize("width", [3, 40])
def test_threads_and_batch_sizes_change_nothing(build, width):
    rows, queries = rows_and_queries(terrains.tenths, 3000, 1500, width)
    expected = oracle.nearest(oracle.distances(rows, queries), 6)
    for threads, batch in [(1, 1500), (2, 1500), (7, 1500), (2, 333), (3, 5)]:
        index = build(rows, threads=threads)
        parts = [index.query(queries[start : start + batch], 6) for start in range(0, 1500, batch)]
        assert_same(map(np.concatenate, zip(*parts, strict=True)), expected)


@pytest.mark.core
@pytest.mark.parametrize("factor", [1e-30, 1e-3, 30, 1e6, 1e30])
def test_queries_on_another_scale_than_the_rows(build, factor):
    rows, queries = rows_and_queries(terrains.gaussian, 3000, 20, 48)
    check(build(rows), rows, queries * factor, ks=[5])


@pytest.mark.parametrize("scale", [1e-170, 1e-160, 1e153, 1e307])
def test_keys_that_underflow_or_overflow_tie_as_in_the_oracle(build, scale):
    rows, queries = (part * scale for part in rows_and_queries(terrains.gaussian, 1500, 9, 6))
    check(build(rows), rows, queries, ks=[3, 20])


def test_keys_that_share_a_square_root_are_ordered_by_id(build):
    rows = np.full((2000, 2), 50.0)
    rows[[700, 1500]] = [[1, 1.5e-8], [1, 0]]
    assert 1 + 1.5e-8**2 > 1
    distances, ids = build(rows).query([[0, 0]], k=1)
    assert (distances[0, 0], ids[0, 0]) == (1, 700)


def test_more_queries_than_one_block_holds(build):
    rng = np.random.default_rng(0)
    rows, choices = rng.integers(0, 40, (30, 2)), rng.integers(0, 40, (50, 2))
    picks = rng.integers(0, 50, 600_000)
    everything, index = oracle.distances(rows, choices), build(rows)
    assert_same(index.query(choices[picks], 2), [part[picks] for part in oracle.nearest(everything, 2)])
    found = index.query_radius(choices[picks], 6)
    assert_same([np.diff(found.offsets)], [(everything <= 6).sum(axis=1)[picks]])
    for query in [*range(20), *range(-20, 0)]:
        assert_same(found[query], oracle.within(everything[[picks[query]]], 6)[1:])


def test_any_layout_of_rows_and_queries(build):
    rows, queries = rows_and_queries(terrains.grid, 1500, 10, 6)
    expected = oracle.nearest(oracle.distances(rows, queries), 4)
    for arrange in (np.asfortranarray, np.ndarray.tolist, lambda a: a.repeat(2, 1)[:, ::2], lambda a: a.astype(object)):
        assert_same(build(arrange(rows)).query(arrange(queries), 4), expected)


def test_the_index_owns_its_rows_and_survives_pickling(build):
    rows, queries = rows_and_queries(terrains.gaussian, 1500, 10, 6)
    expected, index = oracle.nearest(oracle.distances(rows, queries), 4), build(rows)
    rows[:] = 0
    assert_same(index.query(queries, 4), expected)
    assert_same(pickle.loads(pickle.dumps(index)).query(queries, 4), expected)


def test_no_queries_and_unbounded_radii(build):
    index = build([[0.0], [4.0], [9.0]])
    assert [part.shape for part in index.query(np.empty((0, 1)), 2)] == [(0, 2), (0, 2)]
    assert len(index.query_radius(np.empty((0, 1)), 1)) == 0
    assert [ids.tolist() for _, ids in index.query_radius([[5], [4], [5]], [np.inf, 0, 0])] == [[1, 2, 0], [1], []]
