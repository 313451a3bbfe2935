"""What every metric declares."""

import enum
import math
from abc import ABC, abstractmethod

from voisin._core.arrays import Array
from voisin._core.formula import Formula
from voisin._core.points import Points


class KeyForm(enum.Enum):
    """The keys that a matrix product can bound."""

    SQUARED_GAPS = enum.auto()
    NEGATED_PRODUCTS = enum.auto()


class Metric(ABC):
    """A distance between rows. Structures read its flags to know which shortcuts are sound."""

    per_axis: bool = True
    """Whether a key never shrinks as one column's gap grows, so that boxes bound it."""

    least_distance: float = 0.0

    @property
    def key_form(self) -> KeyForm | None:
        return None

    @property
    def norm_degree(self) -> float | None:
        """`p` if a key is the p-th power of a norm of the gaps, which obeys the triangle inequality."""
        return None

    def largest_whole_key(self, reach: float, width: int) -> float:
        """For whole coordinates up to `reach` in magnitude: a bound on all that the formula computes, which is
        then whole too. Infinite if it may not be.
        """
        return math.inf

    @property
    @abstractmethod
    def formula(self) -> Formula:
        """The compiled part."""

    def points(self, values: Array, threads: int) -> Points:
        """The points that the formula is applied to, for finite rows. May raise BadRowError."""
        return Points(values)
