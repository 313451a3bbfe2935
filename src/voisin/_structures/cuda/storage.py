"""Rows and queries as the GPU holds them."""

from typing import NamedTuple

import torch

from voisin._core.arrays import Floats, round_up
from voisin._core.points import Points
from voisin._structures.cuda.bound import Coder, Tensor
from voisin._structures.cuda.kernels import FACTS, SLICE, TILE
from voisin._structures.cuda.transfer import upload

TILE_ROWS: int = TILE.value
ENCODED_VALUES = 2**24  # at a time: each float64 intermediate takes 128 MiB


class Codes(NamedTuple):
    codes: Tensor  # float16, (point, column)
    facts: Tensor  # float32, (point, fact)


class Slab(NamedTuple):
    """Consecutive rows. Their codes are shuffled: near rows that shared a tile would count as one in a limit."""

    values: Tensor
    divisors: Tensor | None
    coded: Codes
    row_of_slot: Tensor


class Batch(NamedTuple):
    """Queries, one in each seat."""

    values: Tensor
    coded: Codes
    squares: Tensor

    def subset(self, seats: Tensor) -> "Batch":
        return Batch(self.values[seats], Codes(*(part[seats] for part in self.coded)), self.squares[seats])


def bytes_per_row(points: Points) -> int:
    width: int = points.values.shape[1]
    bookkeeping = 4 * int(FACTS.value) + 4 + 8  # facts, a slot, and perhaps a divisor
    return width * points.values.itemsize + 2 * round_up(width, SLICE.value) + bookkeeping


def load_slab(points: Points, span: slice, coder: Coder, threads: int) -> Slab:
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
        _encode(chunk if divisors is None else chunk / divisors[rows, None], coder, coded, slots[rows])
    for part in coded:
        part[count:] = part[count - 1]  # copies of a row change no minimum of its tile
    return Slab(values, divisors, coded, slots.argsort().int())


def load_batch(queries: Floats, coder: Coder, threads: int) -> Batch:
    values = upload(queries, coder.centre.device, threads)
    coded = _blank_codes(values)
    return Batch(values, coded, _encode(values, coder, coded, slice(len(values))))


def _blank_codes(values: Tensor) -> Codes:
    count, width = round_up(len(values), TILE_ROWS), round_up(values.shape[1], SLICE.value)
    return Codes(
        values.new_zeros((count, width), dtype=torch.float16),
        values.new_zeros((count, FACTS.value), dtype=torch.float32),
    )


def _encode(points: Tensor, coder: Coder, target: Codes, places: Tensor | slice) -> Tensor:
    """Write the points' codes and facts at `places`, and return their squares in float64."""
    encoded = coder.encode(points)
    target.codes[places, : points.shape[1]] = encoded.codes.half()
    target.facts[places] = torch.stack([encoded.squares, encoded.steps, encoded.doubts], 1).float()
    return encoded.squares
