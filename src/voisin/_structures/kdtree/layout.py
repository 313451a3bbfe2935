"""The flat arrays of a k-d tree."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voisin._core.arrays import LANES, Array, Floats, Ints
from voisin._jit import method, struct
from voisin._jit.memory import pointer
from voisin._jit.vector import Vector, convert, load, maximum, minimum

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
    def column_for(self, slot: int, axis: int, coordinate: float) -> Vector:
        return convert(load(pointer(self.columns, (axis, slot)), LANES), np.float64)


@struct
class Nodes(NamedTuple):
    edges: Ints  # (node, lane): a child owns the slots from its edge up to the next
    children: NDArray[np.int32]  # (node, lane)
    boxes: Array  # (node, axis, low or high, lane); an empty child's low is above its high

    @method
    def column_for(self, node: int, axis: int, coordinate: float) -> Vector:
        """The point of each child's box that is nearest to the query."""
        lows = convert(load(pointer(self.boxes, (node, axis, 0)), LANES), np.float64)
        highs = convert(load(pointer(self.boxes, (node, axis, 1)), LANES), np.float64)
        return maximum(minimum(highs, coordinate), lows)


@struct
class Splits(NamedTuple):
    """Each split is filed under the first lane of its upper side, which has the values from its cut up."""

    axes: NDArray[np.int32]  # (node, lane)
    cuts: Floats  # (node, lane); infinite where there was no split
