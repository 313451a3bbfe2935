"""The Minkowski family: the p-th root of the sum of the p-th powers of the gaps."""

import math
import numbers
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from voisin._core.arrays import Array, Floats
from voisin._core.formula import Formula
from voisin._core.sparse import SparseMatrix
from voisin._jit import method
from voisin._jit.memory import pointer
from voisin._jit.vector import Vector, absolute, full, maximum, power, square_root
from voisin.metrics.base import KeyForm, Metric, per_column

_LARGEST_MULTIPLIED_POWER = 32  # beyond this, `pow` is no slower


class SquaredGaps(Formula):
    @method
    def fold(self, sums: Vector, rows: Vector, coordinate: float, axis: int) -> Vector:
        gaps = rows - coordinate
        return sums + gaps * gaps

    @method
    def overlap(self, zeros: Vector, rows: Vector, coordinate: float, axis: int) -> Vector:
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


class Wrapper(Formula):
    """Changes what goes into another formula. The parameter is that formula, and a number for each column."""

    @method
    def report(self, key: float) -> float:
        return float(self.parameter[0].report(key))

    @method
    def key_at(self, distance: float) -> float:
        return float(self.parameter[0].key_at(distance))

    @method
    def limit_after(self, key: float) -> float:
        return float(self.parameter[0].limit_after(key))


class WeightedTerms(Wrapper):
    @method
    def fold(self, sums: Vector, rows: Vector, coordinate: float, axis: int) -> Vector:
        inner, weights = self.parameter
        weight = pointer(weights, axis)[0]
        return sums + inner.fold(full(0.0, rows), rows, coordinate, axis) * weight if weight else sums


class ChosenColumns(Wrapper):
    @method
    def fold(self, sums: Vector, rows: Vector, coordinate: float, axis: int) -> Vector:
        inner, weights = self.parameter
        weight = pointer(weights, axis)[0]
        return inner.fold(sums, rows, coordinate, axis) if weight else sums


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
        if isinstance(self.weights, np.ndarray | list):  # as a tuple, it compares and hashes
            object.__setattr__(self, "weights", tuple(np.atleast_1d(np.array(self.weights, object)).tolist()))

    @property
    def formula(self) -> Formula:
        if self.weights is None:
            return self.unweighted_formula
        weigh = ChosenColumns if self.p == math.inf else WeightedTerms
        return weigh((self.unweighted_formula, np.array(self.weights, np.float64, ndmin=1)))

    @property
    def unweighted_formula(self) -> Formula:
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
        gap = 2 * reach if self.weights is None else math.inf
        return {1: width * gap, 2: width * gap * gap, math.inf: gap}.get(self.p, math.inf)

    def stretches(self, width: int) -> Floats:
        if self.weights is None:
            return super().stretches(width)
        weights = per_column("weights", self.weights, width)
        with np.errstate(over="ignore"):
            return np.where(weights > 0, weights ** (1 / self.p), 0)

    def fitted(self, rows: Array) -> Metric:
        return self if self.weights is None else Minkowski(self.p, per_column("weights", self.weights, rows.shape[1]))

    def sparse_points(self, rows: SparseMatrix) -> SparseMatrix:
        return rows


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
    unweighted_formula = SquaredGaps()
