"""The inner loops of metric learning: Manhattan distances over fixed lists of neighbours, and their gradient.

Points are float32, padded with zeros to a multiple of `LANES` coordinates. Each coordinate is a piecewise linear
function of one value, which lies `offsets[row, axis]` into the piece numbered `pieces[row, axis]`.
"""

import numpy as np

from voisin._core.arrays import Array
from voisin._jit import kernel
from voisin._jit.memory import pointer
from voisin._jit.vector import absolute, full, load, maximum, minimum, store, total

LANES = 8

# Multiplying by this and clamping to ±1 gives the sign of a gap, and zero for none.
_STEEP = 1e30


@kernel
def measure(
    pieces: Array,
    offsets: Array,
    origins: Array,
    slopes: Array,
    anchors: Array,
    lists: Array,
    points: Array,
    out: Array,
) -> None:
    """Place the points, then store in `out` the distance from each anchor to each row on its list."""
    for row in range(len(pieces)):
        for axis in range(pieces.shape[1]):
            piece = pieces[row, axis]
            points[row, axis] = origins[piece] + slopes[piece] * offsets[row, axis]
    for seat in range(len(anchors)):
        anchor = pointer(points, anchors[seat])
        for place in range(lists.shape[1]):
            other, gaps = pointer(points, lists[seat, place]), full(np.float32(0), LANES)
            for axis in range(0, points.shape[1], LANES):
                gaps = gaps + absolute(load(pointer(anchor, axis), LANES) - load(pointer(other, axis), LANES))
            out[seat, place] = total(gaps)


@kernel
def propagate(
    pieces: Array, offsets: Array, anchors: Array, lists: Array, points: Array, pulls: Array, forces: Array, out: Array
) -> None:
    """From `pulls`, a gradient by the distances, add to `out` those by each piece's origin and by its slope.

    `forces` must be zero, and receives the gradient by the points.
    """
    for seat in range(len(anchors)):
        for axis in range(0, points.shape[1], LANES):
            here, force = load(pointer(points, (anchors[seat], axis)), LANES), full(np.float32(0), LANES)
            for place in range(lists.shape[1]):
                other = lists[seat, place]
                gap = here - load(pointer(points, (other, axis)), LANES)
                pull = minimum(maximum(gap * _STEEP, -1.0), 1.0) * pulls[seat, place]
                store(pointer(forces, (other, axis)), load(pointer(forces, (other, axis)), LANES) - pull)
                force = force + pull
            own = pointer(forces, (anchors[seat], axis))
            store(own, load(own, LANES) + force)
    for row in range(len(pieces)):
        for axis in range(pieces.shape[1]):
            piece = pieces[row, axis]
            out[piece, 0] += forces[row, axis]
            out[piece, 1] += forces[row, axis] * offsets[row, axis]
