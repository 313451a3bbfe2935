"""Rows that a screen could not rule out, waiting for their exact keys.

An exact key costs as much as fifty scores, so it is put off. When enough rows have gathered, only the k with
the best scores get theirs. That tightens the limit nearly as far as it can go, and most of the others are
dropped unread, then or later.
"""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from voisin._core.arrays import LANES, Floats, Ints, round_up
from voisin._core.exact import ExactKeys
from voisin._core.order import arrange
from voisin._core.points import GATHER_LANES
from voisin._jit import helper, kernel, method, struct
from voisin._jit.memory import Pointer, lowest_bit, pointer, without_lowest_bit
from voisin._jit.tile import TILE_QUERIES
from voisin._structures.scan.route import STRIPE_ROWS, Leg
from voisin._structures.scan.sweep import Tiles, sweep_stripe

_LEAST_CAPACITY = 1024

# The columns of `tallies`.
_HELD = 0
_DUE = 1  # how many rows to hold before settling
_SPENT = 2  # exact keys so far


class Screen(Tiles, Protocol):
    def aim(self, seat: int, limit: float) -> float:
        """A score that no row with a key within `limit` exceeds, or NaN if the screen cannot serve the seat.

        It also holds for the scores that were given under earlier, looser limits.
        """


@struct
class Shortlist(NamedTuple):
    limits: NDArray[np.float32]  # on scores, not keys
    tallies: Ints
    any_due: NDArray[np.bool_]  # one flag, which spares most stripes a look at every seat
    scores: Floats
    ids: Ints
    capacity: int
    patience: int  # how many new rows make a settling worth its exact keys
    allowance: int  # a seat gives up when it needs more exact keys than this,
    share: float  # plus this share of the rows that it has seen

    @method
    def offer(self, seat: int, scores: Pointer, ids: Pointer, lanes: int) -> None:
        tally, held_scores, held_ids = (
            pointer(self.tallies, seat),
            pointer(self.scores, seat),
            pointer(self.ids, seat),
        )
        held = tally[_HELD]
        while lanes:
            place, lanes = lowest_bit(lanes), without_lowest_bit(lanes)
            held_scores[held], held_ids[held] = scores[place], ids[place]
            held += 1
        tally[_HELD] = held
        self.any_due[0] |= held >= tally[_DUE]


def capacity_for(k: int) -> int:
    return _LEAST_CAPACITY + 8 * k


def empty_shortlist(seats: int, k: int, width: int, share: float) -> Shortlist:
    seats, capacity = round_up(seats, TILE_QUERIES), capacity_for(k)
    room = capacity + STRIPE_ROWS + LANES
    # The wider the rows, the dearer an exact key is beside a place on the list.
    patience = min(max(k, GATHER_LANES) * (3 + width // 64), capacity // 2)
    limits = np.full(seats, np.nan, np.float32)
    scores, ids = np.empty((seats, room)), np.empty((seats, room), np.int64)
    return Shortlist(
        limits, np.zeros((seats, 3), np.int64), np.zeros(1, bool), scores, ids, capacity, patience, 256 + 16 * k, share
    )


@kernel
def sweep_screened(screen: Screen, shortlist: Shortlist, exact: ExactKeys, leg: Leg) -> None:
    """One leg of a sweep. A seat that gives up is left with a limit of NaN, and its query with no answer."""
    collector, seats = exact.collector, len(exact.numbers)
    if leg.start == 0:
        for seat in range(seats):
            collector.begin(seat, exact.numbers[seat])
            shortlist.limits[seat] = screen.aim(seat, collector.limits[seat])
            shortlist.tallies[seat, _DUE] = shortlist.patience
    for step in range(leg.start, leg.stop):
        sweep_stripe(screen, shortlist, leg.route.firsts[step], leg.route.masks[step])
        is_last = step + 1 == len(leg.route.firsts)
        if not (is_last or shortlist.any_due[0]):
            continue
        shortlist.any_due[0] = False
        for seat in range(seats):
            tally = pointer(shortlist.tallies, seat)
            if (is_last or tally[_HELD] >= tally[_DUE]) and shortlist.limits[seat] <= np.inf:
                budget = shortlist.allowance + shortlist.share * STRIPE_ROWS * step
                if not _settle(screen, shortlist, exact, seat, budget, is_last):
                    shortlist.limits[seat] = np.nan
                elif is_last:
                    collector.finish(seat)


@helper
def _settle(screen: Screen, shortlist: Shortlist, exact: ExactKeys, seat: int, budget: float, is_last: bool) -> bool:
    """Shorten a seat's list, or empty it if this is the last time. False if that would exceed the budget."""
    tally, scores, ids = (
        pointer(shortlist.tallies, seat),
        pointer(shortlist.scores, seat),
        pointer(shortlist.ids, seat),
    )
    held = tally[_HELD]
    batch = min(held, (min(held, exact.collector.wanted) + GATHER_LANES - 1) & -GATHER_LANES)
    arrange(scores, ids, held, batch, batch)
    while batch:
        tally[_SPENT] += batch
        if tally[_SPENT] > budget:
            return False
        exact.deliver(seat, ids, batch)
        exact.collector.tighten(seat)
        shortlist.limits[seat] = screen.aim(seat, exact.collector.limits[seat])
        limit, kept = shortlist.limits[seat], 0
        for place in range(batch, held):
            score = scores[place]
            scores[kept], ids[kept] = score, ids[place]
            kept += score <= limit
        held = kept
        batch = held if is_last or 2 * held > shortlist.capacity else 0
    tally[_HELD], tally[_DUE] = held, held + max(held, shortlist.patience)
    return True
