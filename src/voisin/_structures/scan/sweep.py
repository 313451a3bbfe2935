"""The loop that takes a batch of queries over all the rows, a register tile at a time.

Rows come in stripes, and the stripes in a scrambled order: on sorted data each row would otherwise beat all
those before it, and be kept for a while.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from voisin._core.arrays import Ints
from voisin._core.collector import Collector, Sink
from voisin._jit import helper, kernel, method, struct
from voisin._jit.memory import first_bits, pointer, scratch
from voisin._jit.pool import checkpoint
from voisin._jit.tile import TILE_QUERIES
from voisin._jit.vector import Vector, any_at_most, at_most, count_lanes, load, spread, store

STRIPE_ROWS = 64  # a multiple of every tile's rows
_LARGEST_TILE = STRIPE_ROWS * TILE_QUERIES
_VALUES_PER_LEG = 2**28  # under a tenth of a second, even on exact keys
_GOLDEN_RATIO = 0.6180339887  # its multiples fall more evenly than any other number's


class Tiles(Protocol):
    """Scores the pairs of a tile."""

    def stage(self, first: int) -> Vector:
        """Get ready for the tile's worth of rows from `first` on. Returns any vector with a lane for each."""

    def score(self, first: int, seat: int) -> Vector:
        """The scores of those rows for the `TILE_QUERIES` seats from `seat` on, one seat after another."""


@struct
class Leg(NamedTuple):
    """The steps from `start` up to `stop` of a route through the stripes."""

    rows: int
    stripes: int
    stride: int
    start: int
    stop: int

    @method
    def first_row(self, step: int) -> int:
        return step * self.stride % self.stripes * STRIPE_ROWS


def route(rows: int, values_per_row: int) -> Iterator[Leg]:
    """A route that visits every stripe once, in legs short enough to stop between."""
    stripes = -(-rows // STRIPE_ROWS)
    stride = round(stripes * _GOLDEN_RATIO)
    while math.gcd(stride, stripes) != 1:
        stride += 1
    steps = max(1, _VALUES_PER_LEG // (STRIPE_ROWS * values_per_row))
    for start in range(0, stripes, steps):
        checkpoint()
        yield Leg(rows, stripes, stride, start, min(start + steps, stripes))


@helper
def sweep_stripe(tiles: Tiles, sink: Sink, first: int, rows: int) -> None:
    """Offer to the sink each row of a stripe whose score is within a seat's limit."""
    ids, spilled = scratch(np.int64, STRIPE_ROWS), scratch(sink.limits, _LARGEST_TILE)
    stop = min(first + STRIPE_ROWS, rows)
    while first < stop:
        row_lanes = tiles.stage(first)
        tile_rows = count_lanes(row_lanes)
        for lane in range(tile_rows):
            ids[lane] = first + lane
        for group in range(0, len(sink.limits), TILE_QUERIES):
            limits = load(pointer(sink.limits, group), TILE_QUERIES)
            if not at_most(limits, np.inf):
                continue  # four empty seats
            scores = tiles.score(first, group)
            if any_at_most(scores, spread(limits, row_lanes)):
                store(spilled, scores)
                for seat in range(group, group + TILE_QUERIES):
                    own = pointer(spilled, (seat - group) * tile_rows)
                    hits = at_most(load(own, row_lanes), sink.limits[seat]) & first_bits(stop - first)
                    if hits:
                        sink.offer(seat, own, ids, hits)
        first += tile_rows


@kernel
def sweep_exactly(tiles: Tiles, collector: Collector, numbers: Ints, leg: Leg) -> None:
    """One leg of a sweep whose scores are the keys themselves. `numbers` has the query of each seat."""
    if leg.start == 0:
        for seat in range(len(numbers)):
            collector.begin(seat, numbers[seat])
    for step in range(leg.start, leg.stop):
        sweep_stripe(tiles, collector, leg.first_row(step), leg.rows)
    if leg.stop == leg.stripes:
        for seat in range(len(numbers)):
            collector.finish(seat)
