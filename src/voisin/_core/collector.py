"""What a structure needs of whoever gathers its results. Collectors alone know of ties and self-exclusion."""

from typing import Protocol

import numpy as np

from voisin._core.arrays import LANES, Array
from voisin._jit import helper
from voisin._jit.memory import Pointer, first_bits, lowest_bit, pointer, scratch, without_lowest_bit
from voisin._jit.vector import at_most, counting, load, store

LARGEST_OFFER = 64  # the bits of a mask


class Collector(Protocol):
    @property
    def limits(self) -> Array:
        """For each seat, the worst key that is still wanted. NaN, which nothing is within, marks it empty."""

    @property
    def wanted(self) -> int:
        """Of rows at one distance, only this many with the lowest ids can matter."""

    def begin(self, seat: int, query: int) -> None:
        """Give a seat to the query with this number, and forget what the seat held."""

    def offer(self, seat: int, keys: Pointer, ids: Pointer, lanes: int) -> None:
        """Consider the rows at the set bits of `lanes`, once each. `keys` is read in whole vectors of `LANES`."""

    def tighten(self, seat: int) -> None:
        """Make the seat's limit as tight as the rows offered so far allow."""

    def finish(self, seat: int) -> None:
        """Write the answer to the seat's query."""


class Question(Protocol):
    """What is asked of a batch of queries, and where the answers go."""

    @property
    def k(self) -> int:
        """How many neighbours a seat has to hold: 0 if they go straight to the answer."""

    def collector(self, seats: int) -> Collector:
        """A new collector. Threads may share it, but not a seat."""


@helper
def append(held_keys: Pointer, held_ids: Pointer, held: int, keys: Pointer, ids: Pointer, lanes: int) -> int:
    """Copy the offered rows to the end of a buffer that holds `held`, and return how many it holds then."""
    while lanes:
        place, lanes = lowest_bit(lanes), without_lowest_bit(lanes)
        held_keys[held], held_ids[held] = keys[place], ids[place]
        held += 1
    return held


@helper
def offer_all(collector: Collector, keys: Pointer, count: int) -> None:
    """Offer to seat 0 the rows from id 0 up, which have these keys. The keys end in `LANES` spare items."""
    ids = scratch(np.int64, LANES)
    for first in range(0, count, LANES):
        hits = at_most(load(pointer(keys, first), LANES), collector.limits[0]) & first_bits(count - first)
        if hits:
            store(ids, counting(first, count, LANES))
            collector.offer(0, pointer(keys, first), ids, hits)
