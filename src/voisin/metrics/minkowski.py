"""The Minkowski family: the p-th root of the sum of the p-th powers of the gaps."""

import math
import numbers
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from voisin._core.arrays import Array, Floats
from voisin._core.formula import Formula
from voisin._core.points import BadRowError, Points
from voisin._core.sparse import SparseMatrix, row_of_entry
from voisin._jit import method
from voisin._jit.vector import Vector, absolute, maximum, power, square_root
from voisin.metrics.base import KeyForm, Metric, per_column
from voisin.metrics.linear import LinearMap

_LARGEST_MULTIPLIED_POWER = 32  # beyond this, `pow` is no slower


class SquaredGaps(Formula):
    @method
    def fold(self, sums: Vector, rows: Vector, coordinate: float, axis: int) -> Vector:
        gaps = rows - coordinate
        return sums + gaps * gaps

    @method
    def overlap(self, zeros: Vector, rows: Vector, coordinate: float) -> Vector:
        return rows * (-2 * coordinate)


class SumOfSquares(SquaredGaps):
    @method
    def report(self, key: float) -> float:
        return math.sqrt(key)

    @method
    def key_at(self, distance: float) -> float:
        return distance * distance


class SumOfGaps(Formula):
    @method
    def fold(self, sums: Vector, rows: Vector, coordinate: float, axis: int) -> Vector:
        return sums + absolute(rows - coordinate)


class LargestGap(Formula):
    @method
    def fold(self, sums: Vector, rows: Vector, coordinate: float, axis: int) -> Vector:
        return maximum(sums, absolute(rows - coordinate))


class SumOfPowers(Formula):
    """The parameter is p."""

    @method
    def fold(self, sums: Vector, rows: Vector, coordinate: float, axis: int) -> Vector:
        return sums + power(absolute(rows - coordinate), self.parameter)

    @method
    def report(self, key: float) -> float:
        return math.pow(key, 1 / self.parameter)

    @method
    def key_at(self, distance: float) -> float:
        return math.pow(distance, self.parameter)

    @method
    def limit_after(self, key: float) -> float:
        return self.limit_at(self.report(key))  # a high root can merge keys that are far apart


class SumOfProducts(SumOfPowers):
    """For whole and half powers, which need no `pow` and so run on whole vectors."""

    @method
    def fold(self, sums: Vector, rows: Vector, coordinate: float, axis: int) -> Vector:
        gaps = absolute(rows - coordinate)
        halves = int(2 * self.parameter)
        term = square_root(gaps) if halves & 1 else gaps
        for _ in range((halves - 1) >> 1):
            term = term * gaps
        return sums + term


@dataclass(frozen=True)
class Minkowski(Metric):
    """`sum(abs(a - b) ** p) ** (1 / p)`. Below `p=1` it breaks the triangle inequality, but search stays exact.

    Parameters
    ----------
    p : float
    weights : array-like, optional
        A factor for each column's term, as in SciPy: `sum(weights * abs(a - b) ** p) ** (1 / p)`.

    Examples
    --------
    >>> import voisin
    >>> voisin.Index([[1, 1]], metric=voisin.metrics.Minkowski(p=0.5)).query([[0, 0]], k=1)[0]
    array([[4.]])
    """

    p: float = 2
    weights: ArrayLike | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not (isinstance(self.p, numbers.Real) and self.p > 0):
            raise ValueError(f"p must be a positive number, not {self.p!r}.")
        if self.weights is not None and np.ndim(self.weights) == 1:  # as a tuple, it compares and hashes
            object.__setattr__(self, "weights", tuple(np.asarray(self.weights).tolist()))

    @property
    def formula(self) -> Formula:
        if special := {1: SumOfGaps, 2: SumOfSquares, math.inf: LargestGap}.get(self.p):
            return special()
        multiplied = self.p % 0.5 == 0 and self.p <= _LARGEST_MULTIPLIED_POWER
        return (SumOfProducts if multiplied else SumOfPowers)(float(self.p))

    @property
    def key_form(self) -> KeyForm | None:
        return KeyForm.SQUARED_GAPS if self.p == 2 else None

    @property
    def norm_degree(self) -> float | None:
        return None if self.p < 1 else 1.0 if self.p == math.inf else float(self.p)

    @property
    def is_additive(self) -> bool:
        return self.p < math.inf

    def largest_whole_key(self, reach: float, width: int) -> float:
        gap = 2 * reach
        return {1: width * gap, 2: width * gap * gap, math.inf: gap}.get(self.p, math.inf)

    def fitted(self, rows: Array) -> Metric:
        if self.weights is None:
            return self
        return MappedMinkowski(self.p, mapping=LinearMap.centred_on(rows, self._factors(self.weights, rows.shape[1])))

    def sparse_points(self, rows: SparseMatrix) -> SparseMatrix:
        if self.weights is not None:
            with np.errstate(over="ignore"):
                rows.data *= self._factors(self.weights, rows.shape[1])[rows.indices]
            for entry in np.flatnonzero(np.isinf(rows.data))[:1].tolist():
                raise BadRowError(row_of_entry(rows, entry), "overflows float64 once it is scaled")
        return rows

    def _factors(self, weights: ArrayLike, width: int) -> Floats:
        """What to multiply the coordinates by, for their terms to be weighted."""
        checked = per_column("weights", weights, width)
        return np.where(checked > 0, checked ** (1 / self.p), 0)


@dataclass(frozen=True, eq=False)
class MappedMinkowski(Minkowski):
    """Between the images of rows under a linear map. Every shortcut of the plain distance applies."""

    mapping: LinearMap = field(kw_only=True, repr=False)

    def points(self, values: Array, threads: int) -> Points:
        return Points(self.mapping.apply(values, threads))


@dataclass(frozen=True)
class Euclidean(Minkowski):
    """The length of the straight line."""

    p: float = field(default=2, init=False, repr=False)


@dataclass(frozen=True)
class Manhattan(Minkowski):
    """The sum of the gaps."""

    p: float = field(default=1, init=False, repr=False)


@dataclass(frozen=True)
class Chebyshev(Minkowski):
    """The largest gap."""

    p: float = field(default=math.inf, init=False, repr=False)


@dataclass(frozen=True)
class SquaredEuclidean(Euclidean):
    """The sum of the squared gaps."""

    weights: None = field(default=None, init=False, repr=False)
    formula = SquaredGaps()
