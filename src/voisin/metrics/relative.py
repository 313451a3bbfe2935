"""Distances that set each gap against the size of the values. Zero over zero counts as zero."""

from dataclasses import dataclass

from voisin._core.arrays import Array
from voisin._core.formula import Formula, Sums
from voisin._core.points import Points
from voisin._jit import method
from voisin._jit.vector import Vector, absolute, maximum, minimum, zero_if_nan
from voisin.metrics.base import Metric, refuse_overflow


class SumOfRatios(Formula):
    @method
    def fold(self, sums: Vector, rows: Vector, coordinate: float, axis: int) -> Vector:
        return sums + zero_if_nan(absolute(rows - coordinate) / (absolute(rows) + abs(coordinate)))


class RatioOfSums(Formula):
    @method
    def start(self, zeros: Vector) -> Sums:
        return zeros, zeros

    @method
    def fold(self, sums: Sums, rows: Vector, coordinate: float, axis: int) -> Sums:
        return sums[0] + absolute(rows - coordinate), sums[1] + absolute(rows + coordinate)

    @method
    def fold_box(self, sums: Sums, lows: Vector, highs: Vector, coordinate: float, axis: int) -> Sums:
        least_gap = absolute(maximum(minimum(highs, coordinate), lows) - coordinate)
        return sums[0] + least_gap, sums[1] + maximum(absolute(lows + coordinate), absolute(highs + coordinate))

    @method
    def combine(self, sums: Sums, width: int) -> Vector:
        return zero_if_nan(sums[0] / sums[1])


class _Relative(Metric):
    def points(self, values: Array, threads: int) -> Points:
        refuse_overflow(values, self)
        return Points(values)


@dataclass(frozen=True)
class Canberra(_Relative):
    """`sum(abs(a - b) / (abs(a) + abs(b)))`."""

    formula = SumOfRatios()


@dataclass(frozen=True)
class BrayCurtis(_Relative):
    """`sum(abs(a - b)) / sum(abs(a + b))`."""

    formula = RatioOfSums()
