"""What kernels know of a metric, and the one loop that computes keys from it.

A key is folded in float64 from the first column to the last, with no fused multiply-add. A kernel that gives
each row a lane of its own gets this order at full speed, and so every method agrees bit for bit.
"""

from typing import Any, NamedTuple, Protocol

from voisin._jit import helper, method, struct
from voisin._jit.memory import Pointer
from voisin._jit.vector import Vector


@struct
class Formula(NamedTuple):
    """A metric's term, reduction and last step. By default the key is the distance."""

    parameter: Any = 0.0

    @method
    def fold(self, keys: Vector, rows: Vector, coordinate: float) -> Vector:
        """The keys after one more column. Keys start at zero."""
        raise NotImplementedError

    @method
    def report(self, key: float) -> float:
        """The distance that a key stands for. It never decreases as the key grows."""
        return key

    @method
    def key_at(self, distance: float) -> float:
        """The inverse of `report`, to within what `loosen` allows."""
        return distance

    @method
    def limit_at(self, distance: float) -> float:
        """A key above all that report this distance."""
        return loosen(self.key_at(loosen(distance)))

    @method
    def limit_after(self, key: float) -> float:
        """A key above all that report the same distance as this one, and so tie with it."""
        return loosen(key)


class Columns(Protocol):
    """Something that yields a few rows, one in each lane, a column at a time."""

    def column_for(self, which: Any, axis: int, coordinate: float) -> Vector:
        """Column `axis` of the rows that `which` selects, for a query that has this coordinate there."""


@helper
def fold_keys(formula: Formula, keys: Vector, source: Columns, which: Any, query: Pointer, width: int) -> Vector:
    """The keys from a query to the rows that `which` selects from `source`. `keys` is a vector of zeros."""
    for axis in range(width):
        keys = formula.fold(keys, source.column_for(which, axis, query[axis]), query[axis])
    return keys


@helper
def loosen(value: float) -> float:
    """A value larger by far more than a few roundings, or underflows, can account for."""
    return value + abs(value) * 2.0**-40 + 2.0**-1000
