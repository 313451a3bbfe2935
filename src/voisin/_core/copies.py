"""Finding rows that repeat. Callers use it only to save work, so a copy that goes unnoticed does no harm."""

import numpy as np
from numpy.typing import NDArray

from voisin._core.arrays import Array, Ints
from voisin._core.points import for_each_chunk

_SAMPLE = 256  # rows; it shows any group of equal rows that is large enough to matter


def fingerprints(rows: Array, seed: int = 0) -> NDArray[np.uint64]:
    """A multiply-and-add hash of each row's bytes, whose high bits are uniform over seeds."""
    raw = np.ascontiguousarray(rows).view(np.uint8)
    words = raw.view(np.uint32) if raw.shape[1] % 4 == 0 else raw
    multipliers = np.random.default_rng(seed).bit_generator.random_raw(words.shape[1])
    prints: NDArray[np.uint64] = np.einsum("ij,j->i", words, multipliers)
    return prints


def first_copies(rows: Array, prints: NDArray[np.uint64], threads: int = 1) -> Ints:
    """For each row, the id of the first row that equals it."""
    _, first, group = np.unique(prints, return_index=True, return_inverse=True)
    leaders = first[group]

    def part_collisions(start: int, stop: int) -> None:
        collided = start + np.flatnonzero((rows[start:stop] != rows[leaders[start:stop]]).any(axis=1))
        leaders[collided] = collided

    for_each_chunk(part_collisions, len(rows), rows.shape[1], threads)
    return leaders


def count_earlier_copies(rows: Array, threads: int) -> NDArray[np.int32] | None:
    """For each row, how many earlier rows equal it. None if a sample shows that repeats are rare."""
    picks = np.random.default_rng(0).choice(len(rows), min(len(rows), _SAMPLE), replace=False)
    if len(np.unique(fingerprints(rows[picks]))) >= len(picks) - 1:
        return None
    leaders = first_copies(rows, fingerprints(rows), threads)
    order = np.argsort(leaders, kind="stable")
    places, earlier = np.arange(len(order)), np.empty(len(order), np.int32)
    earlier[order] = places - np.maximum.accumulate(np.where(leaders[order] == order, places, 0))
    return earlier
