"""The last step of every shortcut: rows that could not be ruled out get their exact keys."""

from typing import NamedTuple

import numpy as np

from voisin._core.arrays import LANES, Floats, Ints
from voisin._core.collector import Collector
from voisin._core.formula import Formula, fold_keys
from voisin._core.points import GATHER_LANES, Points
from voisin._jit import method, struct
from voisin._jit.memory import Pointer, first_bits, pointer, scratch
from voisin._jit.vector import at_most, full, load, store


@struct
class ExactKeys(NamedTuple):
    """What it takes to give a row its exact key, and the collector that gets it."""

    points: Points
    formula: Formula
    queries: Floats
    numbers: Ints  # the query of each seat
    collector: Collector

    @method
    def deliver(self, seat: int, ids: Pointer, count: int) -> None:
        query, width = pointer(self.queries, self.numbers[seat]), self.queries.shape[1]
        keys, lane_ids = scratch(np.float64, LANES), scratch(np.int64, GATHER_LANES)
        for first in range(0, count, GATHER_LANES):
            for lane in range(GATHER_LANES):
                lane_ids[lane] = ids[min(first + lane, count - 1)]
            which = load(lane_ids, GATHER_LANES)
            found = fold_keys(self.formula, full(0.0, GATHER_LANES), self.points, which, query, width)
            hits = at_most(found, self.collector.limits[seat]) & first_bits(count - first)
            if hits:
                store(keys, found)
                self.collector.offer(seat, keys, lane_ids, hits)
