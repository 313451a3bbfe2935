"""Distances between rows with missing values, written as NaN.

They average over the columns that both rows have. Rows that share none are infinitely far apart.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from voisin._core.arrays import Array
from voisin._core.formula import Formula, Sums
from voisin._jit import method
from voisin._jit.memory import pointer
from voisin._jit.vector import Vector, absolute, minimum, ones_above, zero_if_nan
from voisin.metrics.base import Metric, per_column
from voisin.metrics.minkowski import SumOfSquares


class SumOfPresentSquares(SumOfSquares):
    @method
    def start(self, zeros: Vector) -> Sums:
        return zeros, zeros

    @method
    def fold(self, sums: Sums, rows: Vector, coordinate: float, axis: int) -> Sums:
        gaps = rows - coordinate
        return sums[0] + zero_if_nan(gaps * gaps), sums[1] + ones_above(gaps * gaps, -1.0)

    @method
    def combine(self, sums: Sums, width: int) -> Vector:
        return minimum(sums[0] / sums[1] * width, math.inf)


@dataclass(frozen=True)
class NanEuclidean(Metric):
    """Euclidean distance over the columns that both rows have, scaled up as if they had them all."""

    formula = SumOfPresentSquares()
    per_axis = False
    accepts_nan = True


class MeanOfPresentGaps(Formula):
    """The parameter has each column's range, or zero where any gap counts as 1."""

    @method
    def start(self, zeros: Vector) -> Sums:
        return zeros, zeros

    @method
    def fold(self, sums: Sums, rows: Vector, coordinate: float, axis: int) -> Sums:
        gaps, span = absolute(rows - coordinate), pointer(self.parameter, axis)[0]
        return sums[0] + (zero_if_nan(gaps / span) if span else ones_above(gaps, 0.0)), sums[1] + ones_above(gaps, -1.0)

    @method
    def combine(self, sums: Sums, width: int) -> Vector:
        return minimum(sums[0] / sums[1], math.inf)


@dataclass(frozen=True, eq=False)
class Gower(Metric):
    """For mixed columns: the mean of each number's gap as a share of its range, and each category's mismatch.

    Parameters
    ----------
    categorical : sequence of int or of bool
        The columns that hold codes of categories, as positions or as a mask.
    ranges : array-like, optional
        By default, each column's range in the index's rows. A column of no range is compared as a category.

    Examples
    --------
    >>> import voisin
    >>> index = voisin.Index([[20, 0], [60, 2]], metric=voisin.metrics.Gower(categorical=[1]))
    >>> index.query([[30, 2]], k=2)
    (array([[0.375, 0.625]]), array([[1, 0]]))
    """

    categorical: Sequence[int] = ()
    ranges: ArrayLike | None = None
    per_axis = False
    accepts_nan = True

    @property
    def formula(self) -> Formula:
        return MeanOfPresentGaps(np.array(self.ranges, np.float64, ndmin=1))

    def fitted(self, rows: Array) -> Metric:
        ranges = self.ranges
        if ranges is None:
            with np.errstate(over="ignore"):
                spans = np.subtract(np.fmax.reduce(rows), np.fmin.reduce(rows), dtype=np.float64)
            ranges = np.where(np.isnan(spans), 0, spans)
        ranges = per_column("ranges", ranges, rows.shape[1])
        try:
            ranges[list(self.categorical)] = 0
        except (IndexError, TypeError):
            raise ValueError(f"categorical must pick among {len(ranges)} columns, not {self.categorical!r}.") from None
        return Gower(ranges=ranges)
