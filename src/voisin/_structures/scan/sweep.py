"""The loop that takes a batch of queries over the rows, a register tile at a time."""

from typing import Protocol

import numpy as np

from voisin._core.arrays import Ints
from voisin._core.collector import Collector, Sink
from voisin._jit import helper, kernel
from voisin._jit.memory import first_bits, pointer, scratch
from voisin._jit.tile import TILE_QUERIES
from voisin._jit.vector import Vector, any_at_most, at_most, convert, count_lanes, load, spread, store
from voisin._structures.scan.route import STRIPE_ROWS, Leg

_LARGEST_TILE = STRIPE_ROWS * TILE_QUERIES


class Tiles(Protocol):
    """Scores the pairs of a tile."""

    def row_lanes(self) -> Vector:
        """Any vector with a lane for each row of a tile."""

    def stage(self, first: int) -> None:
        """Get ready for the tile's worth of rows from `first` on."""

    def score(self, first: int, seat: int) -> Vector:
        """The scores of those rows for the `TILE_QUERIES` seats from `seat` on, one seat after another."""


@helper
def sweep_stripe(tiles: Tiles, sink: Sink, stripe: int, mask: int) -> None:
    """Offer to the sink those rows of a stripe that are in the mask and score within a seat's limit."""
    ids, spilled = scratch(np.int64, STRIPE_ROWS), scratch(sink.limits, _LARGEST_TILE)
    row_lanes = tiles.row_lanes()
    tile_rows = count_lanes(row_lanes)
    for offset in range(0, STRIPE_ROWS, tile_rows):
        first, chosen = stripe + offset, mask >> offset & first_bits(tile_rows)
        if not chosen:
            continue
        tiles.stage(first)
        for lane in range(tile_rows):
            ids[lane] = first + lane
        for group in range(0, len(sink.limits), TILE_QUERIES):
            limits = load(pointer(sink.limits, group), TILE_QUERIES)
            if not at_most(limits, np.inf):
                continue  # four empty seats
            scores = convert(tiles.score(first, group), sink.limits)
            if any_at_most(scores, spread(limits, row_lanes)):
                store(spilled, scores)
                for seat in range(group, group + TILE_QUERIES):
                    own = pointer(spilled, (seat - group) * tile_rows)
                    hits = at_most(load(own, row_lanes), sink.limits[seat]) & chosen
                    if hits:
                        sink.offer(seat, own, ids, hits)


@kernel
def sweep_exactly(tiles: Tiles, collector: Collector, numbers: Ints, leg: Leg) -> None:
    """One leg of a sweep whose scores are the keys themselves. `numbers` has the query of each seat."""
    if leg.start == 0:
        for seat in range(len(numbers)):
            collector.begin(seat, numbers[seat])
    for step in range(leg.start, leg.stop):
        sweep_stripe(tiles, collector, leg.route.firsts[step], leg.route.masks[step])
    if leg.stop == len(leg.route.firsts):
        for seat in range(len(numbers)):
            collector.finish(seat)
