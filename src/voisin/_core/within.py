"""The collector of all rows within a radius.

It counts every such row, and lists them if the room that it was given for that query holds them all. With no
room it only counts. Whether a row is inside is decided by its reported distance, so a radius copied from an
answer always finds that row.
"""

import sys
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from voisin._core.arrays import Floats, Ints
from voisin._core.formula import Formula
from voisin._core.order import arrange
from voisin._jit import method, struct
from voisin._jit.memory import Pointer, lowest_bit, pointer, without_lowest_bit


@struct
class WithinCollector(NamedTuple):
    formula: Formula
    wanted: int
    limits: Floats
    queries: Ints
    found: Ints
    radii: Floats
    starts: Ints
    rooms: Ints
    out_counts: Ints
    out_distances: Floats
    out_ids: Ints

    @method
    def begin(self, seat: int, query: int) -> None:
        self.queries[seat], self.found[seat] = query, 0
        self.limits[seat] = self.formula.limit_at(self.radii[query])

    @method
    def offer(self, seat: int, keys: Pointer, ids: Pointer, lanes: int) -> None:
        query, found = self.queries[seat], self.found[seat]
        radius, start, room = self.radii[query], self.starts[query], self.rooms[query]
        out_distances, out_ids = pointer(self.out_distances, start), pointer(self.out_ids, start)
        while lanes:
            place, lanes = lowest_bit(lanes), without_lowest_bit(lanes)
            distance = self.formula.report(keys[place])
            if found < room:
                out_distances[found], out_ids[found] = distance, ids[place]
            found += distance <= radius
        self.found[seat] = found

    @method
    def tighten(self, seat: int) -> None:
        pass

    @method
    def finish(self, seat: int) -> None:
        query, found = self.queries[seat], self.found[seat]
        self.out_counts[query] = found
        if found <= self.rooms[query]:
            start = self.starts[query]
            arrange(pointer(self.out_distances, start), pointer(self.out_ids, start), found, 0, found)


@dataclass(slots=True)
class Within:
    """Asks for the rows within `radii[i]` of query `i`, to be listed from `starts[i]` if `rooms[i]` suffices."""

    formula: Formula
    radii: Floats
    starts: Ints
    rooms: Ints
    counts: Ints
    distances: Floats
    ids: Ints
    k: int = 0

    def collector(self, seats: int) -> WithinCollector:
        return WithinCollector(
            self.formula,
            sys.maxsize,
            np.full(seats, np.nan),
            np.empty(seats, np.int64),
            np.empty(seats, np.int64),
            self.radii,
            self.starts,
            self.rooms,
            self.counts,
            self.distances,
            self.ids,
        )
