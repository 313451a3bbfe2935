"""Radius queries, whose output has no known size.

A first search counts each query's neighbours, and lists them for as many queries as fit a fixed buffer. The
output is then allocated once, at its final size, and only the other queries are searched again.
"""

from collections.abc import Callable, Iterable

import numpy as np

from voisin._core.arrays import LANES, Floats, Ints, empty_answer
from voisin._core.collector import Question
from voisin._core.formula import Formula
from voisin._core.neighborhoods import Neighborhoods
from voisin._core.within import Within

Search = Callable[[Floats, Question], None]
Blocks = Callable[[], Iterable[tuple[slice, Floats]]]

_BUFFERED = 2**20  # neighbours, at 16 bytes each


def count_within(search: Search, blocks: Blocks, formula: Formula, radii: Floats) -> Ints:
    return _first_search(search, blocks, formula, radii, room=0)[0]


def list_within(search: Search, blocks: Blocks, formula: Formula, radii: Floats, rows: int) -> Neighborhoods:
    room = min(rows, _BUFFERED // max(1, len(radii)))
    counts, buffered_distances, buffered_ids = _first_search(search, blocks, formula, radii, room)
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    distances, ids = empty_answer((int(offsets[-1]) + LANES,))

    fitted = np.flatnonzero((counts <= room) & (counts > 0))
    sizes = counts[fitted]
    ranks = np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes)
    sources, targets = np.repeat(fitted * room, sizes) + ranks, np.repeat(offsets[fitted], sizes) + ranks
    distances[targets], ids[targets] = buffered_distances[sources], buffered_ids[sources]

    if counts.max(initial=0) > room:
        for span, queries in blocks():
            again = np.flatnonzero(counts[span] > room)
            if len(again):
                starts, rooms = offsets[span][again], counts[span][again]
                search(
                    queries[again],
                    Within(formula, radii[span][again], starts, rooms, rooms.copy(), distances, ids),
                )
    return Neighborhoods(offsets, ids[:-LANES], distances[:-LANES])


def _first_search(
    search: Search, blocks: Blocks, formula: Formula, radii: Floats, room: int
) -> tuple[Ints, Floats, Ints]:
    counts = np.empty(len(radii), np.int64)
    distances, ids = empty_answer((room * len(radii) + LANES,))
    for span, queries in blocks():
        starts, rooms = room * np.arange(span.start, span.stop), np.full(len(queries), room)
        search(queries, Within(formula, radii[span].copy(), starts, rooms, counts[span], distances, ids))
    return counts, distances, ids
