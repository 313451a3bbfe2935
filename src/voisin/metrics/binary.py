"""Distances that count agreements between columns. The binary ones read any value but zero as true.

Below, `both` counts the columns that are true in both rows, `neither` those that are false in both, and
`differ` the rest. Zero over zero counts as zero.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from voisin._core.arrays import Array
from voisin._core.formula import Formula, Sums
from voisin._core.points import Points
from voisin._jit import helper, method
from voisin._jit.vector import Vector, absolute, convert, ones_above, zero_if_nan
from voisin.metrics.base import Metric


class ShareOfMismatches(Formula):
    @method
    def fold(self, sums: Vector, rows: Vector, coordinate: float, axis: int) -> Vector:
        return sums + ones_above(absolute(rows - coordinate), 0.0)

    @method
    def combine(self, sums: Vector, width: int) -> Vector:
        return convert(sums, np.float64) / width


@dataclass(frozen=True)
class Hamming(Metric):
    """The share of the columns in which two rows differ. Any values will do."""

    formula = ShareOfMismatches()

    def largest_whole_key(self, reach: float, width: int) -> float:
        return max(2 * reach, width)


@helper
def _fourfold_table(sums: Sums, width: int) -> tuple[Vector, Vector, Vector, Vector]:
    """The columns that are true in both rows, in the row alone, in the query alone, and in neither."""
    both, in_row, in_query = convert(sums[0], np.float64), convert(sums[1], np.float64), convert(sums[2], np.float64)
    return both, in_row - both, in_query - both, both - in_row - in_query + width


class RatioOfCounts(Formula):
    """The parameter weighs `differ` and `neither` above the line, and `both`, `neither` and `differ` below."""

    @method
    def start(self, zeros: Vector) -> Sums:
        return zeros, zeros, zeros

    @method
    def fold(self, sums: Sums, rows: Vector, coordinate: float, axis: int) -> Sums:
        return sums[0] + rows * coordinate, sums[1] + rows, sums[2] + coordinate

    @method
    def combine(self, sums: Sums, width: int) -> Vector:
        both, row_only, query_only, neither = _fourfold_table(sums, width)
        differ, (a, b, c, d, e) = row_only + query_only, self.parameter
        return zero_if_nan((differ * a + neither * b) / (both * c + neither * d + differ * e))


class RatioOfCrossProducts(RatioOfCounts):
    @method
    def combine(self, sums: Sums, width: int) -> Vector:
        both, row_only, query_only, neither = _fourfold_table(sums, width)
        return zero_if_nan(row_only * query_only * 2 / (both * neither + row_only * query_only))


@dataclass(frozen=True)
class _Binary(Metric):
    per_axis = False
    _coefficients: ClassVar[tuple[int, ...]]

    @property
    def formula(self) -> Formula:
        return RatioOfCounts(self._coefficients)

    def largest_whole_key(self, reach: float, width: int) -> float:
        return width

    def points(self, values: Array, threads: int) -> Points:
        return Points((values != 0).view(np.uint8))


class Jaccard(_Binary):
    """`differ / (both + differ)`, also known as Tanimoto's distance."""

    _coefficients = (1, 0, 1, 0, 1)


class Dice(_Binary):
    """`differ / (2 * both + differ)`."""

    _coefficients = (1, 0, 2, 0, 1)


class RussellRao(_Binary):
    """`1 - both / n_columns`, so a row is not at zero from itself unless it is all true."""

    _coefficients = (1, 1, 1, 1, 1)


class SokalMichener(_Binary):
    """`differ / n_columns`. What SciPy once called by this name is `RogersTanimoto`."""

    _coefficients = (1, 0, 1, 1, 1)


class RogersTanimoto(_Binary):
    """`2 * differ / (both + neither + 2 * differ)`."""

    _coefficients = (2, 0, 1, 1, 2)


class SokalSneath(_Binary):
    """`2 * differ / (both + 2 * differ)`."""

    _coefficients = (2, 0, 1, 0, 2)


class Yule(_Binary):
    """`2 * cross / (both * neither + cross)`, where `cross` multiplies the counts true in only one row or the other."""

    formula = RatioOfCrossProducts()
