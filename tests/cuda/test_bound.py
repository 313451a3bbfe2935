"""The rounding bound holds on the worst tensor core that it allows for, simulated in NumPy."""

import numpy as np
import oracle
import pytest
import terrains
from halves import rounded_down
from terrains import rows_and_queries

from voisin._core.points import Points
from voisin._structures.cuda.bound import Coder, fit_coder, product_error


def truncate(values, largest):
    """Towards zero, to the 24 bits that `largest` has in float32."""
    unit = np.ldexp(1.0, np.frexp(largest)[1] - 24)
    return np.trunc(values / unit) * unit


def tensor_core(query_codes, row_codes):
    """Flushes subnormal factors, adds in blocks of four, and truncates every addend and every sum."""
    queries, rows = (codes.astype(np.float16).astype(float) for codes in (query_codes, row_codes))
    queries, rows = (np.where(abs(codes) < 2.0**-14, 0, codes) for codes in (queries, rows))
    sums = np.zeros((len(queries), len(rows), 1))
    for first in range(0, rows.shape[1], 4):
        addends = np.dstack([sums, queries[:, None, first : first + 4] * rows[:, first : first + 4]])
        sums = truncate(addends, abs(addends).max(axis=2, keepdims=True)).sum(axis=2, keepdims=True)
        sums = truncate(sums, sums)
    return sums[..., 0].astype(np.float32)


def bounds(coder, rows, queries):
    """The lower and upper bound on each score, and the queries' squares."""
    with np.errstate(over="ignore"):
        x, q = coder.encode(rows), coder.encode(queries)
    products = tensor_core(q.codes, x.codes)
    scores = np.float32(x.squares) - products * np.float32(x.steps) * np.float32(q.steps)[:, None]
    doubts = np.float32(x.doubts) * np.float32(q.doubts)[:, None]
    return scores - doubts, scores + doubts, q.squares[:, None]


def check(coder, rows, queries):
    keys = np.zeros((len(queries), len(rows)))
    for x, q in zip(rows.T, queries.T[:, :, None], strict=True):
        keys += (x - q) ** 2 if coder.of_gaps else -x * q
    lows, highs, squares = bounds(coder, rows, queries)
    with np.errstate(over="ignore"):
        assert (lows <= np.float32(coder.aim(keys, squares))).all()
    assert (keys <= coder.key_above(highs.astype(float), squares)).all()


@pytest.mark.parametrize("of_gaps", [True, False])
@pytest.mark.parametrize("width", [1, 7, 150])
@pytest.mark.parametrize("terrain", terrains.ALL)
def test_every_key_lies_between_its_bounds(terrain, width, of_gaps):
    rows, queries = rows_and_queries(terrain, 200, 12, width)
    check(fit_coder(Points(rows), of_gaps), rows, queries)


@pytest.mark.parametrize("of_gaps", [True, False])
@pytest.mark.parametrize("factor", [0, 1e-30, 1e-9, 1e4, 1e11, 1e30])
def test_queries_on_another_scale_than_the_rows(factor, of_gaps):
    rows, queries = rows_and_queries(terrains.gaussian, 200, 12, 20)
    check(fit_coder(Points(rows), of_gaps), rows, queries * factor)


@pytest.mark.parametrize("width", [4, 64, 4096])
def test_the_bound_is_nearly_reached_and_not_passed(width):
    rows = rounded_down(np.random.default_rng(0), 4, width)
    coder = Coder(np.zeros(width), 1.0, of_gaps=False)
    check(coder, rows, rows)
    lows, highs, _ = bounds(coder, rows, rows)
    errors = np.diag((lows + highs) / 2) / (rows**2).sum(axis=1) + 1
    assert errors.max() > product_error(width) / 3


def test_the_bounds_rule_out_nearly_all_rows_despite_an_offset_and_outliers():
    rows, queries = (part + 1e9 for part in rows_and_queries(terrains.gaussian, 2000, 8, 32))
    rows[::100] = -9999
    coder = fit_coder(Points(rows), of_gaps=True)
    lows, _, squares = bounds(coder, rows, queries)
    tenth_keys = oracle.nearest(oracle.distances(rows, queries), 10)[0][:, -1:] ** 2
    assert (lows <= coder.aim(tenth_keys, squares)).sum(axis=1).max() <= 12
