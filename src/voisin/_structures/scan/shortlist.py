"""Rows that a screen could not rule out, waiting for their exact keys.

A shortlist collects scores from a sweep, and passes exact keys on to the real collector. An exact key costs as
much as fifty scores, so it is put off. When enough rows have gathered, only the k with the best scores get
theirs. That tightens the limit nearly as far as it can go, and most of the others are dropped unread.
"""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from voisin._core.arrays import LANES, Floats, Ints, borrowed, round_up
from voisin._core.collector import LARGEST_OFFER, append
from voisin._core.exact import ExactKeys
from voisin._core.order import arrange
from voisin._core.points import GATHER_LANES
from voisin._jit import helper, method, never_inline, struct
from voisin._jit.memory import Pointer, pointer
from voisin._jit.tile import TILE_QUERIES

_CAPACITY = 1024

# The columns of `tallies`.
_HELD = 0
_DUE = 1  # how many rows to hold before settling
_SPENT = 2  # exact keys so far


class Gauge(Protocol):
    """Relates a screen's scores to keys."""

    def aim(self, seat: int, limit: float) -> float:
        """A score that no row with a key within `limit` exceeds, or NaN if the screen cannot serve the seat.

        It also holds for the scores that were given under earlier, looser limits.
        """


@struct
class Shortlist(NamedTuple):
    """A seat that gives up is left with a limit of NaN, and its query with no answer."""

    gauge: Gauge
    exact: ExactKeys
    wanted: int
    limits: NDArray[np.float32]
    tallies: Ints
    scores: Floats
    ids: Ints
    capacity: int
    patience: int  # how many new rows make a settling worth its exact keys
    budget: int = 0  # a seat gives up rather than take more exact keys than this

    @method
    def begin(self, seat: int, query: int) -> None:
        self.exact.collector.begin(seat, query)
        self.limits[seat] = self.gauge.aim(seat, self.exact.collector.limits[seat])
        self.tallies[seat, _DUE] = self.patience

    @method
    def offer(self, seat: int, scores: Pointer, ids: Pointer, lanes: int) -> None:
        tally = pointer(self.tallies, seat)
        tally[_HELD] = append(pointer(self.scores, seat), pointer(self.ids, seat), tally[_HELD], scores, ids, lanes)
        if tally[_HELD] >= tally[_DUE]:
            _settle(self, seat, False)

    @method
    def tighten(self, seat: int) -> None:
        _settle(self, seat, False)

    @method
    def finish(self, seat: int) -> None:
        _settle(self, seat, True)


def capacity_for(k: int, rows: int) -> int:
    """A list is emptied when it is half full, which that of a short track need never be."""
    return min(_CAPACITY + 8 * k, 2 * rows + 4 * LARGEST_OFFER)


@contextlib.contextmanager
def empty_shortlist(gauge: Gauge, exact: ExactKeys, k: int, rows: int) -> Iterator[Shortlist]:
    seats, capacity = round_up(len(exact.numbers), TILE_QUERIES), capacity_for(k, rows)
    # The wider the rows, the dearer an exact key is beside a place on the list.
    patience = min(max(k, GATHER_LANES) * (3 + exact.queries.shape[1] // 64), capacity // 2)
    limits, tallies = np.full(seats, np.nan, np.float32), np.zeros((seats, 3), np.int64)
    with borrowed(2 * seats * (capacity + LARGEST_OFFER + LANES)) as room:
        scores, ids = room.reshape(2, seats, -1)
        wanted = exact.collector.wanted
        yield Shortlist(gauge, exact, wanted, limits, tallies, scores, ids.view(np.int64), capacity, patience)


@helper
def _settle(shortlist: Shortlist, seat: int, is_last: bool) -> None:
    """Shorten a seat's list, or empty it and finish the query if this is the last time."""
    never_inline()
    tally, limit = pointer(shortlist.tallies, seat), pointer(shortlist.limits, seat)
    scores, ids = pointer(shortlist.scores, seat), pointer(shortlist.ids, seat)
    if not limit[0] <= np.inf:
        return
    held, collector = tally[_HELD], shortlist.exact.collector
    batch = min(held, (min(held, shortlist.wanted) + GATHER_LANES - 1) & -GATHER_LANES)
    if held <= batch + GATHER_LANES:
        batch = held  # choosing would cost more than it could save
    arrange(scores, ids, held, batch, batch)
    while batch:
        tally[_SPENT] += batch
        if tally[_SPENT] > shortlist.budget:
            limit[0] = np.nan
            return
        shortlist.exact.deliver(seat, ids, batch)
        collector.tighten(seat)
        limit[0] = shortlist.gauge.aim(seat, collector.limits[seat])
        kept = 0
        for place in range(batch, held):
            score = scores[place]
            scores[kept], ids[kept] = score, ids[place]
            kept += score <= limit[0]
        held = kept
        batch = held if is_last or 2 * held > shortlist.capacity else 0
    tally[_HELD], tally[_DUE] = held, held + max(held, shortlist.patience)
    if is_last:
        collector.finish(seat)
