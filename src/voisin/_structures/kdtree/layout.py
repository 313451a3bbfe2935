"""The flat arrays of a k-d tree."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voisin._core.arrays import LANES, Array, Floats, Ints
from voisin._core.formula import Formula, Sums
from voisin._jit import method, struct
from voisin._jit.memory import pointer
from voisin._jit.vector import convert, load

ROUNDS = 4
"""The levels of binary splits in a node, which has `LANES` children."""

# A child is the number of a node, or one of these.
LEAF = 0
CONSTANT_LEAF = -1  # all its rows are equal, and their ids ascend


@struct
class Rows(NamedTuple):
    columns: Array  # (axis, slot)
    ids: Ints  # (slot,)

    @method
    def fold_column(self, formula: Formula, sums: Sums, slot: int, axis: int, coordinate: float) -> Sums:
        column = convert(load(pointer(self.columns, (axis, slot)), LANES), np.float64)
        return formula.fold(sums, column, coordinate, axis)


@struct
class Nodes(NamedTuple):
    edges: Ints  # (node, lane): a child owns the slots from its edge up to the next
    children: NDArray[np.int32]  # (node, lane)
    boxes: Array  # (node, axis, low or high, lane); an empty child's low is above its high

    @method
    def fold_column(self, formula: Formula, sums: Sums, node: int, axis: int, coordinate: float) -> Sums:
        lows = convert(load(pointer(self.boxes, (node, axis, 0)), LANES), np.float64)
        highs = convert(load(pointer(self.boxes, (node, axis, 1)), LANES), np.float64)
        return formula.fold_box(sums, lows, highs, coordinate, axis)


@struct
class Splits(NamedTuple):
    """Each split is filed under the first lane of its upper side, which has the values from its cut up."""

    axes: NDArray[np.int32]  # (node, lane)
    cuts: Floats  # (node, lane); infinite where there was no split
