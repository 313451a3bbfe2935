"""Distances that the user supplies, as a function or as a matrix."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from voisin._core.arrays import Array, Floats
from voisin._core.points import BadRowError, Points
from voisin.metrics.base import Metric, Tabulated


@dataclass(frozen=True)
class Custom(Tabulated):
    """`function(query, row)`, called in Python on read-only float64 arrays, once for every pair.

    Examples
    --------
    >>> import voisin
    >>> second_column = voisin.metrics.Custom(lambda a, b: abs(a[1] - b[1]))
    >>> voisin.Index([[0, 5], [9, 1]], metric=second_column).query([[0, 0]], k=1)
    (array([[1.]]), array([[1]]))
    """

    function: Callable[[Floats, Floats], float]
    accepts_nan = True

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise TypeError(f"function must be callable, not {self.function!r}.")

    def points(self, values: Array, threads: int) -> Points:
        return Points(values.astype(np.float64, copy=False))

    def table(self, queries: Floats, rows: Points) -> Floats:
        queries, values = queries.view(), rows.values.view()
        queries.flags.writeable = values.flags.writeable = False
        distances = np.empty((len(queries), len(values)))
        for query, found in zip(queries, distances, strict=True):
            results = [self.function(query, row) for row in values]
            try:
                found[:] = results
            except (TypeError, ValueError):
                raise TypeError(f"function must return one number for each pair, not {results[0]!r}.") from None
            for row in np.flatnonzero(~(found >= 0))[:1]:
                raise ValueError(f"function gave {found[row]} for row {row} and {query}: a distance is zero or more.")
        return distances


@dataclass(frozen=True)
class Precomputed(Tabulated):
    """The rows are a square matrix of their distances to one another, and a query is its distance to each row."""

    def fitted(self, rows: Array) -> Metric:
        if rows.shape[0] != rows.shape[1]:
            raise ValueError(f"Precomputed distances must be a square matrix, but rows has shape {rows.shape}.")
        return self

    def points(self, values: Array, threads: int) -> Points:
        if values.min() < 0:
            row, column = np.argwhere(values < 0)[0]
            raise BadRowError(row, f"has the negative distance {values[row, column]} in column {column}")
        return Points(values)

    def table(self, queries: Floats, rows: Points) -> Floats:
        return queries
