"""The Minkowski family: the p-th root of the sum of the p-th powers of the gaps."""

import math
import numbers
from dataclasses import dataclass, field

from voisin._core.formula import Formula
from voisin._jit import method
from voisin._jit.vector import Vector, absolute, maximum, power, square_root
from voisin.metrics.base import KeyForm, Metric

_LARGEST_MULTIPLIED_POWER = 32  # beyond this, `pow` is no slower


class SumOfSquares(Formula):
    @method
    def fold(self, keys: Vector, rows: Vector, coordinate: float) -> Vector:
        gaps = rows - coordinate
        return keys + gaps * gaps

    @method
    def report(self, key: float) -> float:
        return math.sqrt(key)

    @method
    def key_at(self, distance: float) -> float:
        return distance * distance


class SumOfGaps(Formula):
    @method
    def fold(self, keys: Vector, rows: Vector, coordinate: float) -> Vector:
        return keys + absolute(rows - coordinate)


class LargestGap(Formula):
    @method
    def fold(self, keys: Vector, rows: Vector, coordinate: float) -> Vector:
        return maximum(keys, absolute(rows - coordinate))


class SumOfPowers(Formula):
    """The parameter is p."""

    @method
    def fold(self, keys: Vector, rows: Vector, coordinate: float) -> Vector:
        return keys + power(absolute(rows - coordinate), self.parameter)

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
    def fold(self, keys: Vector, rows: Vector, coordinate: float) -> Vector:
        gaps = absolute(rows - coordinate)
        halves = int(2 * self.parameter)
        term = square_root(gaps) if halves & 1 else gaps
        for _ in range((halves - 1) >> 1):
            term = term * gaps
        return keys + term


@dataclass(frozen=True)
class Minkowski(Metric):
    """`sum(abs(a - b) ** p) ** (1 / p)`. Below `p=1` it breaks the triangle inequality, but search stays exact.

    Examples
    --------
    >>> import voisin
    >>> voisin.Index([[1, 1]], metric=voisin.metrics.Minkowski(p=0.5)).query([[0, 0]], k=1)[0]
    array([[4.]])
    """

    p: float = 2

    def __post_init__(self) -> None:
        if not (isinstance(self.p, numbers.Real) and self.p > 0):
            raise ValueError(f"p must be a positive number, not {self.p!r}.")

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

    def largest_whole_key(self, reach: float, width: int) -> float:
        gap = 2 * reach
        return {1: width * gap, 2: width * gap * gap, math.inf: gap}.get(self.p, math.inf)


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
