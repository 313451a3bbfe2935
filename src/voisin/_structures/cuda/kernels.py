"""The Triton kernels, one for each step. Only the dtype and the kind of key make them compile again.

Codes are padded to whole tiles and whole slices of columns, so the products need no masks. Offsets into
rows are 64-bit, since a slab can hold more than 2^31 values.
"""

import triton
import triton.language as tl

from voisin._structures.cuda.bound import Encoded

TILE = tl.constexpr(128)  # rows, and queries in the first step: the shape at which tensor cores run best
SLICE = tl.constexpr(64)  # columns multiplied at a time: 128 bytes of each code
PAIRS = tl.constexpr(16)  # rows that one program refines
_VISITORS = tl.constexpr(64)  # the fewest queries that fill a tensor-core instruction on Hopper

# With fewer warps a tile's sums spill out of the registers. With more registers, two programs no longer share
# a multiprocessor, where one can multiply while the other takes its minima.
BOUND_TILES_LAUNCH = {"num_warps": 8, "maxnreg": 128}
LIST_ROWS_LAUNCH = {"num_warps": 8}


@triton.jit
def _bounds(
    queries: Encoded, seats: tl.tensor, rows: Encoded, slots: tl.tensor, width: tl.tensor
) -> tuple[tl.tensor, tl.tensor]:
    """The lower and upper bounds on the scores, each (seat, slot). `bound.py` has the formula."""
    columns = tl.arange(0, SLICE)
    left = queries.codes + seats[:, None].to(tl.int64) * width + columns[None, :]
    right = rows.codes + slots[None, :].to(tl.int64) * width + columns[:, None]
    products = tl.zeros((seats.shape[0], TILE), tl.float32)
    for first in range(0, width, SLICE):
        products = tl.dot(tl.load(left + first), tl.load(right + first), products)
    seats, slots = seats[:, None], slots[None, :]
    scores = tl.load(rows.squares + slots) - products * tl.load(rows.steps + slots) * tl.load(queries.steps + seats)
    doubts = tl.load(rows.doubts + slots) * tl.load(queries.doubts + seats)
    return scores - doubts, scores + doubts


@triton.jit(do_not_specialize=["seat_tiles"])
def bound_tiles(
    queries: Encoded, rows: Encoded, width: tl.int32, seat_tiles: tl.int32, lows: tl.tensor, highs: tl.tensor
) -> None:
    """Write the least lower bound and the least upper bound of each (tile, seat)."""
    # Programs that run together share a tile of rows, which is thus read from memory once.
    program, lanes = tl.program_id(0), tl.arange(0, TILE)
    seats, slots = program % seat_tiles * TILE + lanes, program // seat_tiles * TILE + lanes
    low, high = _bounds(queries, seats, rows, slots, width)
    tl.store(lows + program * TILE + lanes, tl.min(low, 1))
    tl.store(highs + program * TILE + lanes, tl.min(high, 1))


@triton.jit(do_not_specialize=["room"])
def list_rows(
    queries: Encoded,
    rows: Encoded,
    width: tl.int32,
    is_wanted: tl.tensor,
    visitors: tl.tensor,
    starts: tl.tensor,
    aims: tl.tensor,
    room: tl.int32,
    counts: tl.tensor,
    listed: tl.tensor,
) -> None:
    """Count each seat's wanted rows whose lower bound is within its aim, and list the slots of `room` of them.

    A tile is multiplied only with the seats in `visitors[starts[tile] : starts[tile + 1]]`.
    """
    tile = tl.program_id(0)
    slots, stop = tile * TILE + tl.arange(0, TILE), tl.load(starts + tile + 1)
    for first in range(tl.load(starts + tile), stop, _VISITORS):
        visits = first + tl.arange(0, _VISITORS)
        seats = tl.load(visitors + visits, visits < stop, other=0)
        low, _ = _bounds(queries, seats, rows, slots, width)
        hits = (low <= tl.load(aims + seats)[:, None]) & (visits < stop)[:, None] & tl.load(is_wanted + slots)[None, :]
        before = tl.atomic_add(counts + seats, tl.sum(hits.to(tl.int32), 1), visits < stop, sem="relaxed")
        places = before[:, None] + tl.cumsum(hits.to(tl.int32), 1) - 1
        tl.store(listed + seats[:, None] * room + places, slots[None, :], hits & (places < room))


@triton.jit(do_not_specialize=["width", "room"])
def bound_keys(
    queries: tl.tensor,
    values: tl.tensor,
    divisors: tl.tensor,
    width: tl.int32,
    room: tl.int32,
    counts: tl.tensor,
    ids: tl.tensor,
    lows: tl.tensor,
    highs: tl.tensor,
    of_gaps: tl.constexpr,
) -> None:
    """Bound the exact key of each listed row, by summing the same float64 terms in another order."""
    seat, first = tl.program_id(0) * PAIRS // room, tl.program_id(0) * PAIRS % room
    count = tl.load(counts + seat)
    if first >= count:
        return
    places, is_listed = seat * room + first + tl.arange(0, PAIRS), first + tl.arange(0, PAIRS) < count
    rows = tl.load(ids + places, is_listed, other=0).to(tl.int64)[:, None]
    sums, magnitudes = tl.zeros((PAIRS, SLICE), tl.float64), tl.zeros((PAIRS, SLICE), tl.float64)
    for start in range(0, width, SLICE):
        columns = start + tl.arange(0, SLICE)[None, :]
        query = tl.load(queries + seat.to(tl.int64) * width + columns, columns < width, other=0)
        points = tl.load(values + rows * width + columns, columns < width, other=0).to(tl.float64)
        if divisors is not None:
            points /= tl.load(divisors + rows)
        terms = (points - query) * (points - query) if of_gaps else -points * query
        sums, magnitudes = sums + terms, magnitudes + tl.abs(terms)
    # Either order is within `width` roundings of the true sum. The rounding of this line is covered as well.
    keys, doubts = tl.sum(sums, 1), tl.sum(magnitudes, 1) * ((width + 2) * 2.0**-51)
    tl.store(lows + places, tl.where(doubts < float("inf"), keys - doubts, -float("inf")), is_listed)
    tl.store(highs + places, keys + doubts, is_listed)
