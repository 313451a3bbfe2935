"""Cosine distance, as half the squared gap between rows divided by their lengths.

That equals one minus the cosine, keeps its precision for small angles, gives exactly zero for equal rows, and
lets every Euclidean shortcut apply.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from voisin._core.arrays import Array, Floats
from voisin._core.points import GATHER_LANES, BadRowError, Points, for_each_chunk
from voisin._core.sparse import SparseMatrix
from voisin._jit import kernel, method
from voisin._jit.memory import scratch
from voisin._jit.vector import counting, full, square_root, store
from voisin.metrics.base import KeyForm, Metric, refuse_overflow
from voisin.metrics.minkowski import SquaredGaps

_SHORTEST_SAFE_LENGTH = 2.0**-450  # the squares of a shorter row may have underflowed


class HalfSumOfSquares(SquaredGaps):
    @method
    def report(self, key: float) -> float:
        return key / 2

    @method
    def key_at(self, distance: float) -> float:
        return 2 * distance


@dataclass(frozen=True)
class Cosine(Metric):
    """One minus the cosine of the angle between two rows: 0 for the same direction, 2 for the opposite."""

    formula = HalfSumOfSquares()
    key_form = KeyForm.SQUARED_GAPS
    norm_degree = 2.0

    def points(self, values: Array, threads: int) -> Points:
        lengths = np.empty(len(values))

        def measure(start: int, stop: int) -> None:
            _measure_lengths(Points(values[start:stop]), lengths[start:stop])

        for_each_chunk(measure, len(values), values.shape[1], threads)
        _mend_lengths(lengths, values.__getitem__)
        return Points(values, lengths)

    def sparse_points(self, rows: SparseMatrix) -> SparseMatrix:
        sizes = np.diff(rows.indptr)
        with np.errstate(over="ignore"):  # `bincount` adds in order, as the dense rows' kernel does
            lengths = np.sqrt(np.bincount(np.repeat(np.arange(len(sizes)), sizes), rows.data * rows.data, len(sizes)))
        _mend_lengths(lengths, lambda row: rows.data[rows.indptr[row] : rows.indptr[row + 1]])
        rows.data /= np.repeat(lengths, sizes)
        return rows


@dataclass(frozen=True)
class Correlation(Cosine):
    """One minus Pearson's correlation: the cosine distance between rows less their own means."""

    def points(self, values: Array, threads: int) -> Points:
        refuse_overflow(values, self)
        centred = np.subtract(values, values[:, :1], dtype=np.float64)  # exactly zero for a constant row
        centred -= centred.mean(axis=1, keepdims=True)
        for row in np.flatnonzero(~centred.any(axis=1))[:1].tolist():
            raise BadRowError(row, "is constant, so it has no correlation with any other")
        return super().points(centred, threads)

    sparse_points = Metric.sparse_points  # taking the mean away fills the zeros in


def _mend_lengths(lengths: Floats, values_of: Callable[[int], Array]) -> None:
    """Measure again, with more care, the rows whose squares left float64's range."""
    for row in np.flatnonzero((lengths < _SHORTEST_SAFE_LENGTH) | (lengths == np.inf)).tolist():
        lengths[row] = math.hypot(*values_of(row))
        if lengths[row] == 0:
            raise BadRowError(row, "is all zeros, so it has no direction and no cosine distance")
        if lengths[row] == np.inf:
            raise BadRowError(row, "is too long for float64 to hold its length")


@kernel
def _measure_lengths(points: Points, lengths: Floats) -> None:
    found = scratch(np.float64, GATHER_LANES)
    for first in range(0, len(lengths), GATHER_LANES):
        ids, squares = counting(first, len(lengths) - 1, GATHER_LANES), full(0.0, GATHER_LANES)
        for axis in range(points.values.shape[1]):
            column = points.column(ids, axis)
            squares = squares + column * column
        store(found, square_root(squares))
        for row in range(first, min(first + GATHER_LANES, len(lengths))):
            lengths[row] = found[row - first]
