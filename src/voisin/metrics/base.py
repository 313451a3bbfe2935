"""What every metric declares."""

import enum
import math
from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from voisin._core.arrays import Array, Floats
from voisin._core.formula import Formula
from voisin._core.points import BadRowError, Points
from voisin._core.sparse import SparseMatrix

_LARGEST_SAFE_VALUE = 1e150


class KeyForm(enum.Enum):
    """The keys that a matrix product can bound."""

    SQUARED_GAPS = enum.auto()
    NEGATED_PRODUCTS = enum.auto()


class Metric(ABC):
    """A distance between rows. Structures read its flags to know which shortcuts are sound."""

    per_axis: bool = True
    """Whether the formula's `fold_box` bounds the keys of the rows in a box."""

    accepts_nan: bool = False
    least_distance: float = 0.0

    @property
    @abstractmethod
    def formula(self) -> Formula:
        """The compiled part."""

    @property
    def key_form(self) -> KeyForm | None:
        return None

    @property
    def norm_degree(self) -> float | None:
        """`p` if a key is the p-th power of a norm of the gaps, which obeys the triangle inequality."""
        return None

    @property
    def is_additive(self) -> bool:
        """Whether a key is a plain sum of one term for each column."""
        return self.key_form is not None

    def stretches(self, width: int) -> Floats:
        """Factors for the columns, after which `unweighted_formula` gives the same keys but for rounding.

        `key_form` and `norm_degree` describe the stretched points.
        """
        return np.ones(width)

    @property
    def unweighted_formula(self) -> Formula:
        return self.formula

    def largest_whole_key(self, reach: float, width: int) -> float:
        """For whole coordinates up to `reach` in magnitude: a bound on all that the formula's `fold` computes,
        which is then whole too. Infinite if it may not be.
        """
        return math.inf

    def fitted(self, rows: Array) -> "Metric":
        """The metric to search these rows by, with whatever it learns from them. It checks their width.

        The rows are sparse only if `sparse_points` has accepted them.
        """
        return self

    def points(self, values: Array, threads: int) -> Points:
        """The points that the formula is applied to, for checked rows or queries. May raise BadRowError."""
        return Points(values)

    def sparse_points(self, rows: SparseMatrix) -> SparseMatrix:
        """The same for sparse rows, which may be changed in place. Columns of two zeros must not count."""
        raise ValueError(f"{self} cannot search sparse rows: call .toarray() on them.")


class Tabulated(Metric):
    """A metric with no formula over columns: its distances come from Python, a table at a time."""

    formula = Formula()
    per_axis = False

    @abstractmethod
    def table(self, queries: Floats, rows: Points) -> Floats:
        """The distance from each query to each row. None is negative or NaN."""


def stretched(coordinates: Floats, stretches: Floats) -> Floats:
    """A column that counts for nothing becomes zero, even where a gap in it has overflowed."""
    with np.errstate(over="ignore"):
        result: Floats = np.multiply(coordinates, stretches, out=np.zeros(coordinates.shape), where=stretches > 0)
    return result


def refuse_overflow(values: Array, metric: Metric) -> None:
    """For formulas in which an overflow would make NaN, or a wrong number, rather than an infinite distance."""
    if (
        values.dtype == np.float64
        and values.size
        and (values.max() > _LARGEST_SAFE_VALUE or values.min() < -_LARGEST_SAFE_VALUE)
    ):
        row = np.argwhere(np.abs(values) > _LARGEST_SAFE_VALUE)[0, 0]
        raise BadRowError(row, f"has a value beyond {_LARGEST_SAFE_VALUE}, which is too large for {metric}")


def as_numbers(given: ArrayLike) -> Array:
    """An array, whose dtype is that of objects if `given` is ragged."""
    try:
        return np.asarray(given)
    except ValueError:
        return np.empty(0, object)


def per_column(parameter: str, given: ArrayLike, width: int, *, positive: bool = False, finite: bool = True) -> Floats:
    """A setting as one number for each column. None may be negative."""
    values = as_numbers(given)
    if values.dtype.kind not in "biuf" or values.shape not in ((), (width,)):
        raise ValueError(f"{parameter} must be a number, or one for each of the {width} columns, not {given!r}.")
    values = np.full(width, values, np.float64)
    for column in np.flatnonzero(~(values > 0 if positive else values >= 0) | (finite & np.isinf(values)))[:1]:
        kind = ("positive" if positive else "zero or more") + " and finite" * finite
        raise ValueError(f"{parameter} is {values[column]} for column {column}, but must be {kind}.")
    return values
