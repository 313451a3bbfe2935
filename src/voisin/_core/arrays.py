"""Names for the kinds of array, and ways to allocate them."""

import contextlib
import math
import os
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]

LANES = 16
"""Rows that structures and collectors handle as one vector. Arrays read that way end in as many spare items."""

CACHE_LINE = 64
_LEAST_ALIGNED_BYTES = 2**12  # aligning less takes longer than it saves
_LARGEST_SPARE_BYTES = 2**24
_PHYSICAL_BYTES = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else math.inf
_spare_rooms: list[Floats] = []


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """An array that starts on a cache line, so that no whole-register load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size < _LEAST_ALIGNED_BYTES:
        return np.zeros(shape, dtype)
    room = np.zeros(size + CACHE_LINE, np.uint8)
    start = -room.__array_interface__["data"][0] % CACHE_LINE
    return room[start : start + size].view(dtype).reshape(shape)


@contextlib.contextmanager
def borrowed(count: int) -> Iterator[Floats]:
    """Uninitialised room, kept for the next borrower: fresh pages would cost more than a short search does."""
    try:
        room = _spare_rooms.pop()
    except IndexError:
        room = np.empty(0)
    if len(room) < count:
        room = np.empty(count)
    yield room[:count]
    if room.nbytes <= _LARGEST_SPARE_BYTES:
        _spare_rooms.append(room)


def empty_answer(shape: tuple[int, ...]) -> tuple[Floats, Ints]:
    """Room for distances and ids. The system may grant more than it has, and kill the process that fills it."""
    size = 16 * math.prod(shape)
    if size > _PHYSICAL_BYTES:
        raise MemoryError(
            f"The answer would take {size / 1e9:,.1f} GB, and this machine has {_PHYSICAL_BYTES / 1e9:,.1f} GB: "
            "ask for fewer neighbours, or for fewer queries at a time."
        )
    return np.empty(shape), np.empty(shape, np.int64)


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple
