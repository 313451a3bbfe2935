"""Cosine distance, as half the squared gap between rows divided by their lengths.

That equals one minus the cosine, keeps its precision for small angles, gives exactly zero for equal rows, and
lets every Euclidean shortcut apply.
"""

import math
from dataclasses import dataclass

import numpy as np

from voisin._core.arrays import Array, Floats
from voisin._core.points import GATHER_LANES, BadRowError, Points, for_each_chunk
from voisin._jit import kernel, method
from voisin._jit.memory import scratch
from voisin._jit.vector import counting, full, square_root, store
from voisin.metrics.base import KeyForm, Metric
from voisin.metrics.minkowski import SumOfSquares

_SHORTEST_SAFE_LENGTH = 2.0**-450  # the squares of a shorter row may have underflowed


class HalfSumOfSquares(SumOfSquares):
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
        for row in np.flatnonzero((lengths < _SHORTEST_SAFE_LENGTH) | (lengths == np.inf)).tolist():
            lengths[row] = math.hypot(*values[row])
            if lengths[row] == 0:
                raise BadRowError(row, "is all zeros, so it has no direction and no cosine distance")
            if lengths[row] == np.inf:
                raise BadRowError(row, "is too long for float64 to hold its length")
        return Points(values, lengths)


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
