"""Repeated rows. They tie, so no screen can rule them out, but only the first k of them can be among the k nearest."""

import numpy as np
from numpy.typing import NDArray

from voisin._core.arrays import Array
from voisin._core.points import for_each_chunk

_SAMPLE = 256  # shows any group of equal rows that is large enough to matter


def count_earlier_copies(values: Array, threads: int) -> NDArray[np.int32] | None:
    """For each row, a number of earlier rows that equal it, nearly always all. None if repeats are rare."""
    count, width = values.shape
    rng = np.random.default_rng(0)
    sample = values[rng.choice(count, min(count, _SAMPLE), replace=False)]
    if len({row.tobytes() for row in sample}) >= len(sample) - 1:
        return None

    words = values.view(f"u{values.itemsize}")
    factors, hashes = rng.integers(2**63, size=width, dtype=np.uint64) | 1, np.empty(count, np.uint64)

    def hash_rows(start: int, stop: int) -> None:
        # A product carries bits only upwards, and round floats have all theirs at the top.
        chunk = words[start:stop]
        hashes[start:stop] = (chunk ^ chunk.byteswap() >> 1).astype(np.uint64, copy=False) @ factors

    for_each_chunk(hash_rows, count, width, threads)
    order = np.argsort(hashes, kind="stable")
    repeats = np.zeros(count, bool)

    def compare_with_previous(start: int, stop: int) -> None:
        chunk = words[order[start : stop + 1]]
        repeats[start + 1 : stop + 1] = (chunk[1:] == chunk[:-1]).all(axis=1)

    for_each_chunk(compare_with_previous, count - 1, width, threads)
    places, copies = np.arange(count), np.empty(count, np.int32)
    copies[order] = places - np.maximum.accumulate(np.where(repeats, 0, places))
    return copies
