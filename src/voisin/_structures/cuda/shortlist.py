"""The three steps on the GPU, for one batch of queries and one slab of rows."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

from voisin._core.arrays import Floats, Ints, round_up
from voisin._structures.cuda import kernels
from voisin._structures.cuda.bound import Coder, Tensor, above_ties
from voisin._structures.cuda.storage import PADDING, TILE_ROWS, Batch, Slab

_MOST_LISTED = 2**23  # pairs of a query and a row at a time, at about 40 bytes each
_SPARE_ROOM = 64  # with twice k, enough for nearly every query unless there are ties or tight clusters


class Shortlist(NamedTuple):
    """Seat `seats[i]` must be offered `rows[offsets[i] : offsets[i + 1]]`, which count from the slab's first."""

    seats: Ints
    offsets: Ints
    rows: Ints


def shortlists(batch: Batch, slab: Slab, coder: Coder, k: int, known_limits: Floats) -> Iterator[Shortlist]:
    """For each seat, once, all rows that are within its limit and, unless k is 0, among the slab's k best."""
    device = batch.values.device
    lows, highs = _bound_tiles(batch, slab)
    limits = torch.tensor(known_limits, device=device)
    limits = limits.minimum(above_ties(coder.key_above(_kth_least(highs.T, k), batch.squares)))
    aims = coder.aim(limits, batch.squares).float()
    is_visited = lows <= aims
    del lows, highs

    # A seat whose rows overflow their room waits for another turn, now that their number is known.
    needs = np.full(len(limits), min(2 * k + _SPARE_ROOM, len(slab.values)))
    while needs.any():
        room = round_up(int(needs.max()), kernels.PAIRS.value)
        seats = np.argsort(-needs, kind="stable")[: min(np.count_nonzero(needs), _MOST_LISTED // room)]
        chosen = torch.tensor(seats, device=device)
        served = batch.subset(chosen)
        counts, rows = _list_rows(served, slab, is_visited[:, chosen], aims[chosen], k, room)
        overflows = counts > room
        needs[seats] = (counts * overflows).cpu().numpy()
        survives = _refine(served, slab, coder, counts * ~overflows, rows, k, limits[chosen])
        if (is_done := needs[seats] == 0).any():
            offsets = np.append(0, survives.sum(1).cpu().numpy()[is_done].cumsum())
            yield Shortlist(seats[is_done], offsets, rows[survives].cpu().numpy().astype(np.int64))


def _bound_tiles(batch: Batch, slab: Slab) -> tuple[Tensor, Tensor]:
    """The least lower bound and the least upper bound on the scores, each (tile, seat)."""
    (padded_seats, width), tiles = batch.coded.codes.shape, len(slab.coded.codes) // TILE_ROWS
    seat_tiles = padded_seats // TILE_ROWS
    lows, highs = batch.coded.steps.new_empty((2, tiles, padded_seats))
    kernels.bound_tiles[(tiles * seat_tiles,)](
        batch.coded, slab.coded, width, seat_tiles, lows, highs, **kernels.BOUND_TILES_LAUNCH
    )
    return lows[:, : len(batch.values)], highs[:, : len(batch.values)]


def _list_rows(batch: Batch, slab: Slab, is_visited: Tensor, aims: Tensor, k: int, room: int) -> tuple[Tensor, Tensor]:
    """How many rows each seat cannot rule out, and the first `room` of them."""
    (tiles, seats), width = is_visited.shape, batch.coded.codes.shape[1]
    is_wanted = slab.earlier_copies < (k or PADDING)
    visits = is_visited.flatten().nonzero().flatten()
    starts = torch.searchsorted(visits, seats * torch.arange(tiles + 1, device=aims.device), out_int32=True)
    counts, slots = starts.new_zeros(seats), starts.new_zeros((seats, room))
    visitors = visits.remainder_(seats).int()
    inputs = batch.coded, slab.coded, width, is_wanted, visitors, starts, aims, room
    kernels.list_rows[(tiles,)](*inputs, counts, slots, **kernels.LIST_ROWS_LAUNCH)
    return counts, slab.row_of_slot[slots]


def _refine(batch: Batch, slab: Slab, coder: Coder, counts: Tensor, rows: Tensor, k: int, limits: Tensor) -> Tensor:
    """Which of the listed rows float64 keys cannot rule out either."""
    width, room = batch.values.shape[1], rows.shape[1]
    lows, highs = limits.new_full(rows.shape, math.nan), limits.new_full(rows.shape, math.inf)
    kernels.bound_keys[(rows.numel() // kernels.PAIRS.value,)](
        batch.values, slab.values, slab.divisors, width, room, counts, rows, lows, highs, coder.of_gaps
    )
    return lows <= above_ties(limits.minimum(_kth_least(highs, k)))[:, None]


def _kth_least(bounds: Tensor, k: int) -> Tensor:
    """Of each seat's bounds, in float64. Infinite if there is no k-th."""
    if not 0 < k <= bounds.shape[1]:
        return bounds.new_full((len(bounds),), math.inf, dtype=torch.float64)
    return bounds.contiguous().topk(k, largest=False, sorted=False).values.amax(1).double()
