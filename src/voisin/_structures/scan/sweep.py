"""The loop that takes a batch of queries over the rows.

A *block* of rows stays in cache while every query meets it. A few queries at a time score the whole block, in
register tiles and without a branch; then each looks through its scores, a *stripe* at a time, for those within
its limit. Blocks come in a scrambled order, or on sorted data each would beat all those before it.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from voisin._core.arrays import LANES, Array, Ints, aligned_zeros, round_up
from voisin._core.collector import LARGEST_OFFER, Collector
from voisin._core.order import arrange
from voisin._jit import helper, kernel
from voisin._jit.memory import Pointer, count_bits, first_bits, pointer, scratch
from voisin._jit.pool import checkpoint
from voisin._jit.ranking import empty_podium, enter_podium, last_place
from voisin._jit.tile import TILE_QUERIES
from voisin._jit.vector import (
    Vector,
    any_at_most,
    at_most,
    convert,
    count_lanes,
    counting,
    full,
    load,
    minimum,
    store,
)

STRIPE_ROWS = LARGEST_OFFER  # a multiple of every tile's rows
_BLOCK_BYTES = 2**18  # half of a small second-level cache
_SCORE_BYTES = 2**14  # half of a small first-level cache
_MOST_STRIPES = _SCORE_BYTES // (TILE_QUERIES * STRIPE_ROWS * 4)
_BYTES_PER_LEG = 2**29  # of rows, times queries: milliseconds for most metrics, and under a second for all
_FIRST_LEG_DIVISOR = 32  # the first leg is short, so that a screen that fails is dropped early
_GOLDEN_RATIO = 0.6180339887  # its multiples fall more evenly than any other number's
_MOST_SEEDS = 3 * STRIPE_ROWS // 4
_MINIMA_ROOM = STRIPE_ROWS + LANES


class Tiles(Protocol):
    """Scores pairs of a row and a query."""

    @property
    def row_bytes(self) -> int:
        """What a row takes in cache."""

    def row_lanes(self) -> Vector:
        """Any vector with a lane for each row of a tile."""

    def stage(self, first: int, offset: int) -> None:
        """Get ready for the tile's worth of rows from `first + offset` on, in the block that starts at `first`."""

    def score(self, first: int, offset: int, seat: int) -> tuple[Vector, ...]:
        """The scores of those rows for each of the `TILE_QUERIES` seats from `seat` on."""


class Track(NamedTuple):
    """The rows of a sweep, in the order in which its tiles hold them."""

    ids: Ints
    masks: Ints  # for each stripe, which of its rows take part


class Leg(NamedTuple):
    """Steps `start` up to `stop` of a tour that visits block `step * stride % blocks` at each."""

    ids: Ints
    masks: Ints
    block_rows: int
    blocks: int
    stride: int
    start: int
    stop: int
    scores: Array  # room for a few seats' scores in one block
    empty_podium: Array


def stripe_masks(chosen: NDArray[np.bool_]) -> Ints:
    padded = np.zeros(round_up(len(chosen), STRIPE_ROWS), bool)
    padded[: len(chosen)] = chosen
    return np.packbits(padded, bitorder="little").view(np.int64)


def rows_per_block(row_bytes: int) -> int:
    return STRIPE_ROWS * min(max(1, _BLOCK_BYTES // (STRIPE_ROWS * row_bytes)), _MOST_STRIPES)


def tour(track: Track, tiles: Tiles, collector: Collector) -> Iterator[Leg]:
    """Every block once, in legs that start short and stay short enough to stop between."""
    block_rows = min(rows_per_block(tiles.row_bytes), STRIPE_ROWS * len(track.masks))
    blocks = -(-len(track.masks) * STRIPE_ROWS // block_rows)
    stride = round(blocks * _GOLDEN_RATIO)
    while math.gcd(stride, blocks) != 1:
        stride += 1
    # As many seats as keep their scores in cache share each tile of rows while that is in cache too.
    seats = round_up(max(1, _SCORE_BYTES // (block_rows * collector.limits.itemsize)), TILE_QUERIES)
    scores = aligned_zeros((min(seats, len(collector.limits)), block_rows), collector.limits.dtype)
    podium = empty_podium(min(collector.wanted, LANES), LANES)
    start, longest = 0, max(1, _BYTES_PER_LEG // (block_rows * tiles.row_bytes * len(collector.limits)))
    while start < blocks:
        checkpoint()
        stop = min(blocks, start + min(longest, max(4, longest // _FIRST_LEG_DIVISOR) + 7 * start))
        yield Leg(*track, block_rows, blocks, stride, start, stop, scores, podium)
        start = stop


@kernel
def sweep(tiles: Tiles, collector: Collector, numbers: Ints, leg: Leg) -> None:
    """One leg of a tour. `numbers` has the query of each seat, and the collector's keys are the tiles' scores."""
    tile_rows = count_lanes(tiles.row_lanes())
    if leg.start == 0:
        for seat in range(len(numbers)):
            collector.begin(seat, numbers[seat])
    for step in range(leg.start, leg.stop):
        first = step * leg.stride % leg.blocks * leg.block_rows
        masks = pointer(leg.masks, first // STRIPE_ROWS)
        rows = min(leg.block_rows, len(leg.masks) * STRIPE_ROWS - first)
        for offset in range(0, rows, tile_rows):
            if _tile_takes_part(masks, offset, tile_rows):
                tiles.stage(first, offset)
        for first_seat in range(0, len(numbers), len(leg.scores)):
            seats = min(len(leg.scores), len(numbers) - first_seat)
            for offset in range(0, rows, tile_rows):
                if _tile_takes_part(masks, offset, tile_rows):
                    for group in range(0, seats, TILE_QUERIES):
                        if at_most(load(pointer(collector.limits, first_seat + group), TILE_QUERIES), np.inf):
                            place = group
                            for scores in tiles.score(first, offset, first_seat + group):
                                store(pointer(leg.scores, (place, offset)), scores)
                                place += 1
            for seat in range(seats):
                _offer_block(collector, first_seat + seat, pointer(leg.scores, seat), first, masks, rows, leg)
    if leg.stop == leg.blocks:
        for seat in range(len(numbers)):
            collector.finish(seat)


@helper
def _tile_takes_part(masks: Pointer, offset: int, tile_rows: int) -> bool:
    return bool(masks[offset // STRIPE_ROWS] >> offset % STRIPE_ROWS & first_bits(tile_rows))


@helper
def _offer_block(
    collector: Collector, seat: int, scores: Pointer, first: int, masks: Pointer, rows: int, leg: Leg
) -> None:
    """Offer the rows whose scores are within the limit. If they are many, the best few go first and tighten it."""
    stripes, limit = rows // STRIPE_ROWS, pointer(collector.limits, seat)
    waiting, passed = scratch(np.int64, _MOST_STRIPES), 0
    for stripe in range(stripes):
        stripe_scores = load(pointer(scores, stripe * STRIPE_ROWS), STRIPE_ROWS)
        waiting[stripe] = (
            at_most(stripe_scores, limit[0]) & masks[stripe] if any_at_most(stripe_scores, limit[0]) else 0
        )
        passed += count_bits(waiting[stripe])
    if not passed:
        return
    is_seeding = collector.wanted <= _MOST_SEEDS and passed > 2 * max(collector.wanted, LANES)
    bar = _estimate_kth_best(scores, rows, collector.wanted, pointer(leg.empty_podium, 0)) if is_seeding else np.inf
    while True:
        for stripe in range(stripes):
            if waiting[stripe]:
                own = pointer(scores, stripe * STRIPE_ROWS)
                hits = waiting[stripe] & at_most(load(own, STRIPE_ROWS), bar if bar < limit[0] else limit[0])
                if hits:
                    waiting[stripe] ^= hits
                    collector.offer(seat, own, pointer(leg.ids, first + stripe * STRIPE_ROWS), hits)
        if not is_seeding:
            return
        collector.tighten(seat)
        is_seeding, bar = False, np.inf


@helper
def _estimate_kth_best(scores: Pointer, rows: int, k: int, podium_lanes: Pointer) -> float:
    """The k-th best among the minima of the lanes: if k is well below their number, little worse than the true one."""
    # Rows that take no part may have any score, and NaN would upset the selection.
    minima, spilled = convert(full(np.inf, STRIPE_ROWS), scores), scratch(np.float64, _MINIMA_ROOM)
    for offset in range(0, rows, STRIPE_ROWS):
        minima = minimum(load(pointer(scores, offset), STRIPE_ROWS), minima)
    store(spilled, minima)
    if k > LANES:
        places = scratch(np.int64, _MINIMA_ROOM)
        store(places, counting(0, STRIPE_ROWS, STRIPE_ROWS))
        arrange(spilled, places, STRIPE_ROWS, k - 1, k)
        return float(spilled[k - 1])
    podium, half = load(podium_lanes, LANES), STRIPE_ROWS // 2
    for place in range(half):
        podium = enter_podium(podium, min(spilled[place], spilled[place + half]))
    return float(last_place(podium))
