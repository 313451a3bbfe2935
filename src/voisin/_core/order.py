"""The one order of neighbours: by distance, then by id.

Quicksort with a branch-free partition, which leaves alone the parts that nobody asked for. A part that fits
a vector is finished by counting, for each pair, those that precede it. Ids are distinct, so no two pairs are
equal and ties cost nothing.
"""

import numpy as np

from voisin._core.arrays import LANES
from voisin._jit import helper, never_inline
from voisin._jit.memory import Pointer, count_bits, first_bits, pointer, scratch
from voisin._jit.vector import at_most, below, load, store

_STACK_ITEMS = 128  # only the larger part of each split waits, so 64 ranges suffice


@helper
def arrange(distances: Pointer, ids: Pointer, count: int, first: int, last: int) -> None:
    """Permute `count` pairs so that places `first` up to `last` hold what sorting would put there.

    Smaller pairs end up before them, and larger ones after. Reads up to `LANES` items past the end.
    """
    never_inline()
    waiting = scratch(np.int64, _STACK_ITEMS)
    depth, start, stop, state = 0, 0, count, count
    while True:
        if start < last and stop > first:
            if stop - start > LANES:
                state, pivot = draw(state, stop - start)
                middle = _partition(distances, ids, start, stop, start + pivot)
                if middle - start < stop - middle:
                    waiting[depth], waiting[depth + 1], stop = middle + 1, stop, middle
                else:
                    waiting[depth], waiting[depth + 1], start = start, middle, middle + 1
                depth += 2
                continue
            if stop - start > 1:
                _sort_vector(pointer(distances, start), pointer(ids, start), stop - start)
        if depth == 0:
            return
        depth -= 2
        start, stop = waiting[depth], waiting[depth + 1]


@helper
def draw(state: int, choices: int) -> tuple[int, int]:
    """The next state of a linear congruential generator, and a number below `choices`. All fit 31 bits."""
    state = (state * 1103515245 + 12345) & 0x7FFFFFFF
    return state, state * choices >> 31


@helper
def _partition(distances: Pointer, ids: Pointer, start: int, stop: int, pivot: int) -> int:
    """Move the pair at `pivot` to its place in the order, and return that place."""
    pivot_distance, pivot_id = distances[pivot], ids[pivot]
    last = stop - 1
    distances[pivot], ids[pivot] = distances[last], ids[last]
    edge = start
    for place in range(start, last):
        distance, row_id = distances[place], ids[place]
        distances[place], ids[place] = distances[edge], ids[edge]
        distances[edge], ids[edge] = distance, row_id
        edge += (distance < pivot_distance) | ((distance <= pivot_distance) & (row_id < pivot_id))
    distances[last], ids[last] = distances[edge], ids[edge]
    distances[edge], ids[edge] = pivot_distance, pivot_id
    return edge


@helper
def _sort_vector(distances: Pointer, ids: Pointer, count: int) -> None:
    old_distances, old_ids = scratch(distances, LANES), scratch(ids, LANES)
    all_distances, present, taken = load(distances, LANES), first_bits(count), 0
    store(old_distances, all_distances)
    store(old_ids, load(ids, LANES))
    for place in range(count):
        rank = count_bits(below(all_distances, old_distances[place]) & present)
        distances[rank], ids[rank] = old_distances[place], old_ids[place]
        taken |= 1 << rank
    if taken != present:  # equal distances claimed one rank
        for place in range(count):
            distance, row_id = old_distances[place], old_ids[place]
            earlier = at_most(all_distances, distance) & below(load(old_ids, LANES), row_id)
            rank = count_bits((below(all_distances, distance) | earlier) & present)
            distances[rank], ids[rank] = distance, row_id
