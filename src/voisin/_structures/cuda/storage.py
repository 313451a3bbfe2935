"""Rows and queries as the GPU holds them."""

from typing import NamedTuple

import torch

from voisin._core.arrays import Array, Floats, round_up
from voisin._core.points import Points
from voisin._structures.cuda.bound import Coder, Encoded, Tensor
from voisin._structures.cuda.kernels import SLICE, TILE
from voisin._structures.cuda.transfer import upload

TILE_ROWS: int = TILE.value
PADDING = 2**31 - 1  # as a number of earlier copies, it keeps a slot off every list
_FACTS = len(Encoded._fields) - 1
ENCODED_VALUES = 2**24  # at a time: each float64 intermediate takes 128 MiB


class Slab(NamedTuple):
    """Consecutive rows. Their codes are shuffled: near rows that shared a tile would count as one in a limit."""

    values: Tensor
    divisors: Tensor | None
    coded: Encoded
    row_of_slot: Tensor
    earlier_copies: Tensor  # of each slot's row. Equal rows tie, so only the first k can be among the k nearest


class Batch(NamedTuple):
    """Queries, one in each seat."""

    values: Tensor
    coded: Encoded
    squares: Tensor  # in float64, for limits

    def subset(self, seats: Tensor) -> "Batch":
        return Batch(self.values[seats], Encoded(*(part[seats] for part in self.coded)), self.squares[seats])


def bytes_per_row(points: Points) -> int:
    width: int = points.values.shape[1]
    bookkeeping = 4 * _FACTS + 4 + 4 + 8  # facts, a row number, earlier copies, and perhaps a divisor
    return width * points.values.itemsize + 2 * round_up(width, SLICE.value) + bookkeeping


def load_slab(points: Points, earlier_copies: Array, span: slice, coder: Coder, threads: int) -> Slab:
    device = coder.centre.device
    values = upload(points.values[span], device, threads)
    divisors = upload(points.divisors[span], device, threads) if len(points.divisors) else None
    count, width = values.shape
    # A generator of our own leaves the program's random numbers alone.
    slots = torch.randperm(count, generator=torch.Generator(device).manual_seed(0), device=device)
    coded = _blank_codes(values)
    step = max(1, ENCODED_VALUES // width)
    for first in range(0, count, step):
        rows = slice(first, first + step)
        chunk = values[rows].double()
        _write(coder.encode(chunk if divisors is None else chunk / divisors[rows, None]), coded, slots[rows])
    for part in coded:
        part[count:] = part[count - 1]  # copies of a row change no minimum of its tile
    copies = values.new_full((len(coded.codes),), PADDING, dtype=torch.int32)
    copies[slots] = upload(earlier_copies[span], device, threads)
    return Slab(values, divisors, coded, slots.argsort().int(), copies)


def load_batch(queries: Floats, coder: Coder, threads: int) -> Batch:
    values = upload(queries, coder.centre.device, threads)
    encoded, coded = coder.encode(values), _blank_codes(values)
    _write(encoded, coded, slice(len(values)))
    return Batch(values, coded, encoded.squares)


def _blank_codes(values: Tensor) -> Encoded:
    count, width = round_up(len(values), TILE_ROWS), round_up(values.shape[1], SLICE.value)
    facts = values.new_zeros((_FACTS, count), dtype=torch.float32)
    return Encoded(values.new_zeros((count, width), dtype=torch.float16), *facts)


def _write(encoded: Encoded, target: Encoded, places: Tensor | slice) -> None:
    target.codes[places, : encoded.codes.shape[1]] = encoded.codes.half()
    for fact, stored in zip(encoded[1:], target[1:], strict=True):
        stored[places] = fact.float()
