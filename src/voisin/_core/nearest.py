"""The collector of the k nearest rows.

Rows are appended to a buffer, and put in order only when it is full or the search is over. For small k the
limit meanwhile comes from a *podium*: a vector of the best keys, which takes a new key without a branch. For
large k it comes from cutting the buffer back to k, which costs less for each row than a heap does.

Rows are ranked by the distance that is reported, never by key: two keys can share a square root.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from voisin._core.arrays import LANES, Floats, Ints
from voisin._core.collector import LARGEST_OFFER, append
from voisin._core.formula import Formula
from voisin._core.order import arrange
from voisin._jit import method, struct
from voisin._jit.memory import Pointer, lowest_bit, pointer, prefetch, without_lowest_bit
from voisin._jit.ranking import empty_podium, enter_podium, last_place
from voisin._jit.vector import at_most, load, store

# The columns of `tallies`.
_QUERY = 0
_HELD = 1  # rows in the buffer
_REPORTED = 2  # the first few of them have distances; the others still have keys


@struct
class NearestCollector(NamedTuple):
    formula: Formula
    wanted: int
    cut_at: int
    first_own_id: int
    empty_podium: Floats
    limits: Floats
    tallies: Ints
    keys: Floats  # for each seat: the podium, then the buffer
    ids: Ints
    out_distances: Floats
    out_ids: Ints

    @method
    def begin(self, seat: int, query: int) -> None:
        tally = pointer(self.tallies, seat)
        tally[_QUERY], tally[_HELD], tally[_REPORTED] = query, 0, 0
        self.limits[seat] = np.inf
        store(pointer(self.keys, seat), load(pointer(self.empty_podium, 0), LANES))
        # Queries are taken out of order, so the answer's memory is rarely in cache.
        for place in (0, 8, self.out_ids.shape[1] - 1):
            prefetch(pointer(self.out_distances, (query, place)))
            prefetch(pointer(self.out_ids, (query, place)))

    @method
    def offer(self, seat: int, keys: Pointer, ids: Pointer, lanes: int) -> None:
        if self.wanted <= LANES:
            lanes &= self.narrow(seat, keys, lanes)
        tally, held_keys = pointer(self.tallies, seat), pointer(self.keys, (seat, LANES))
        tally[_HELD] = append(held_keys, pointer(self.ids, seat), tally[_HELD], keys, ids, lanes)
        # Without a podium there is no limit at all until the first cut, so that comes as soon as it can.
        if tally[_HELD] >= (self.cut_at if self.wanted <= LANES or tally[_REPORTED] else self.wanted):
            self.cut(seat, self.wanted - 1)

    @method
    def narrow(self, seat: int, keys: Pointer, lanes: int) -> int:
        """Tighten the limit by these keys, and return a mask of the keys that are still within it."""
        podium, place = load(pointer(self.keys, seat), LANES), 0
        if self.wanted == 1:  # only the least key can get on it, and finding that is quicker
            least = np.inf
            while lanes:
                place, lanes = lowest_bit(lanes), without_lowest_bit(lanes)
                least = least if least < keys[place] else keys[place]
            podium = enter_podium(podium, least)
        while lanes:
            place, lanes = lowest_bit(lanes), without_lowest_bit(lanes)
            podium = enter_podium(podium, keys[place])
        store(pointer(self.keys, seat), podium)
        limit = self.formula.limit_after(last_place(podium))
        pointer(self.limits, seat)[0] = limit
        for first in range(0, place + 1, LANES):
            lanes |= at_most(load(pointer(keys, first), LANES), limit) << first
        return lanes

    @method
    def tighten(self, seat: int) -> None:
        if self.wanted > LANES and self.tallies[seat, _HELD] >= self.wanted:
            self.cut(seat, self.wanted - 1)

    @method
    def cut(self, seat: int, sorted_from: int) -> None:
        """Keep the best `wanted` rows, with those from place `sorted_from` on in order."""
        tally, keys, ids = (pointer(self.tallies, seat), pointer(self.keys, (seat, LANES)), pointer(self.ids, seat))
        limit, kept = self.limits[seat], tally[_REPORTED]
        for place in range(kept, tally[_HELD]):
            key = keys[place]
            keys[kept], ids[kept] = key, ids[place]
            kept += key <= limit
        for place in range(tally[_REPORTED], kept):
            keys[place] = self.formula.report(keys[place])
        arrange(keys, ids, kept, sorted_from, self.wanted)
        tally[_HELD] = tally[_REPORTED] = self.wanted
        self.limits[seat] = self.formula.limit_at(keys[self.wanted - 1])

    @method
    def finish(self, seat: int) -> None:
        self.cut(seat, 0)
        query = self.tallies[seat, _QUERY]
        distances, ids = pointer(self.keys, (seat, LANES)), pointer(self.ids, seat)
        out_distances, out_ids = pointer(self.out_distances, query), pointer(self.out_ids, query)
        own_id = self.first_own_id + query if self.first_own_id >= 0 else -1
        place = 0
        for rank in range(self.out_ids.shape[1]):
            place += ids[place] == own_id
            out_distances[rank], out_ids[rank] = distances[place], ids[place]
            place += 1


@dataclass(slots=True)
class Nearest:
    """Asks for as many neighbours as the answer has columns. There must be that many rows."""

    formula: Formula
    distances: Floats
    ids: Ints
    first_own_id: int = -1
    """If not negative, the queries are the rows from this id on, and none is its own neighbour."""

    @property
    def k(self) -> int:
        return int(self.ids.shape[1]) + (self.first_own_id >= 0)

    def collector(self, seats: int) -> NearestCollector:
        k = self.k
        # With a podium, a cut only makes room. Without, it is what tightens the limit.
        cut_at = 8 * LANES if k <= LANES else 2 * k
        room = cut_at + LARGEST_OFFER + LANES
        return NearestCollector(
            self.formula,
            k,
            cut_at,
            self.first_own_id,
            empty_podium(k, LANES),
            np.full(seats, np.nan),
            np.empty((seats, 3), np.int64),
            np.empty((seats, LANES + room)),
            np.empty((seats, room), np.int64),
            self.distances,
            self.ids,
        )
