"""What kernels know of a metric, and the one loop that computes keys from it.

A key is folded in float64 from the first column to the last, with no fused multiply-add. A kernel that gives
each row a lane of its own gets this order at full speed, and so every method agrees bit for bit.
"""

from typing import Any, NamedTuple, Protocol, TypeAlias

from voisin._jit import helper, method, struct
from voisin._jit.memory import Pointer
from voisin._jit.vector import Vector, maximum, minimum

Sums: TypeAlias = Any
"""What a formula carries from column to column: a vector, or a tuple of them."""


@struct
class Formula(NamedTuple):
    """A metric's term, reduction and last step. By default the key is the distance."""

    parameter: Any = 0.0

    @method
    def start(self, zeros: Vector) -> Sums:
        return zeros

    @method
    def fold(self, sums: Sums, rows: Vector, coordinate: float, axis: int) -> Sums:
        """The sums after one more column, in which the query has this coordinate."""
        raise NotImplementedError

    @method
    def fold_box(self, sums: Sums, lows: Vector, highs: Vector, coordinate: float, axis: int) -> Sums:
        """The same for boxes, such that no row in one has a smaller key. By default, for their nearest points."""
        return self.fold(sums, maximum(minimum(highs, coordinate), lows), coordinate, axis)

    @method
    def combine(self, sums: Sums, width: int) -> Vector:
        """The keys, once all the columns are in."""
        return sums

    @method
    def overlap(self, zeros: Vector, rows: Vector, coordinate: float, axis: int) -> Vector:
        """If keys are sums of terms: about how far this term exceeds those that each value has with zero."""
        alone = self.fold(self.fold(zeros, rows, 0.0, axis), zeros, coordinate, axis)
        return self.fold(zeros, rows, coordinate, axis) - alone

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
    """Something that holds rows or boxes, and can put a few side by side, one in each lane."""

    def fold_column(self, formula: Formula, sums: Sums, which: Any, axis: int, coordinate: float) -> Sums:
        """Fold column `axis` of those that `which` selects into the sums."""


@helper
def fold_keys(formula: Formula, zeros: Vector, source: Columns, which: Any, query: Pointer, width: int) -> Vector:
    """The keys from a query to what `which` selects from `source`."""
    sums = formula.start(zeros)
    for axis in range(width):
        sums = source.fold_column(formula, sums, which, axis, query[axis])
    return formula.combine(sums, width)


@helper
def loosen(value: float) -> float:
    """A value larger by far more than a few roundings, or underflows, can account for."""
    return value * (1 + 2.0**-40 if value > 0 else 1 - 2.0**-40) + 2.0**-1000
