"""Naive answers to check the engine against. Nothing here uses voisin."""

import math

import numpy as np

_pow = np.frompyfunc(math.pow, 2, 1)  # NumPy's own power differs from one CPU to another


def distances(rows, queries, metric="euclidean"):
    """Every distance, (queries, rows), folded in float64 from left to right. A number stands for Minkowski's p."""
    rows, queries = np.asarray(rows, np.float64), np.asarray(queries, np.float64)
    if metric == "cosine":
        rows, queries = _unit(rows), _unit(queries)
    total = np.zeros((len(queries), len(rows)))
    with np.errstate(over="ignore"):
        for row_values, query_values in zip(rows.T, queries.T[:, :, None], strict=True):
            gaps = np.abs(row_values - query_values)
            if metric == "inner_product":
                total -= row_values * query_values
            elif metric == "chebyshev":
                total = np.maximum(total, gaps)
            else:
                total += _power(gaps, {"euclidean": 2, "cosine": 2, "manhattan": 1}.get(metric, metric))
    if isinstance(metric, str):
        return np.sqrt(total) if metric == "euclidean" else total / 2 if metric == "cosine" else total
    return _pow(total, 1 / metric).astype(np.float64)


def _unit(rows):
    return rows / distances(rows, np.zeros((1, rows.shape[1]))).T


def _power(gaps, p):
    if p % 0.5:
        return _pow(gaps, p).astype(np.float64)
    result = np.sqrt(gaps) if p % 1 else np.ones_like(gaps)
    for _ in range(int(p)):
        result = result * gaps
    return result


def nearest(all_distances, k):
    ids = np.argsort(all_distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(all_distances, ids, axis=1), ids


def nearest_others(all_distances, k):
    """For a square matrix of the rows' distances to one another."""
    found, ids = nearest(all_distances, len(all_distances))
    others = ids != np.arange(len(ids))[:, None]
    return found[others].reshape(len(ids), -1)[:, :k], ids[others].reshape(len(ids), -1)[:, :k]


def within(all_distances, radii):
    """(offsets, distances, ids)."""
    found, ids = nearest(all_distances, all_distances.shape[1])
    inside = found <= np.reshape(radii, (-1, 1))
    return np.concatenate([[0], inside.sum(axis=1).cumsum()]), found[inside], ids[inside]


def assert_same(answer, expected):
    """Equal bit for bit, dtypes and shapes included."""
    if hasattr(answer, "offsets"):
        answer = answer.offsets, answer.distances, answer.ids
    for got, wanted in zip(answer, expected, strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)
