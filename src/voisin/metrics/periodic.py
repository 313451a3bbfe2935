"""Minkowski distances in a box whose opposite faces are joined."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from voisin._core.arrays import Array
from voisin._core.formula import Formula
from voisin._core.points import Points
from voisin._jit import method
from voisin._jit.memory import pointer
from voisin._jit.vector import Vector, absolute, maximum, minimum
from voisin.metrics.base import Metric, per_column
from voisin.metrics.minkowski import Minkowski, Wrapper


class WrappedGaps(Wrapper):
    """The numbers are the box's lengths."""

    @method
    def fold(self, sums: Vector, rows: Vector, coordinate: float, axis: int) -> Vector:
        return self.fold_box(sums, rows, rows, coordinate, axis)

    @method
    def fold_box(self, sums: Vector, lows: Vector, highs: Vector, coordinate: float, axis: int) -> Vector:
        inner, lengths = self.parameter
        direct = absolute(maximum(minimum(highs, coordinate), lows) - coordinate)
        farthest = maximum(absolute(lows - coordinate), absolute(highs - coordinate))
        around = absolute(farthest - pointer(lengths, axis)[0])
        return inner.fold(sums, minimum(around, direct), 0.0, axis)


@dataclass(frozen=True, eq=False)
class Periodic(Metric):
    """Each gap is taken the shorter way round. Coordinates outside the box are wrapped into it.

    Parameters
    ----------
    lengths : float or array-like
        The box's side, or one for each column. Infinity makes a column an ordinary one.
    p : float
        As for `Minkowski`.

    Examples
    --------
    >>> import voisin
    >>> voisin.Index([[7.5], [2], [8]], metric=voisin.metrics.Periodic(8)).query([[0.25]], k=3)
    (array([[0.25, 0.75, 1.75]]), array([[2, 0, 1]]))
    """

    lengths: ArrayLike
    p: float = 2

    @property
    def formula(self) -> Formula:
        return WrappedGaps((Minkowski(self.p).formula, np.array(self.lengths, np.float64, ndmin=1)))

    def fitted(self, rows: Array) -> Metric:
        return Periodic(per_column("lengths", self.lengths, rows.shape[1], positive=True, finite=False), self.p)

    def points(self, values: Array, threads: int) -> Points:
        lengths = np.asarray(self.lengths, np.float64)
        return Points(np.mod(values, lengths, out=values.astype(np.float64), where=lengths < np.inf, dtype=np.float64))
