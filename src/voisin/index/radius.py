"""Radius queries, whose output has no known size.

A first search counts each query's neighbours, and lists them for as many queries as fit a fixed buffer. The
output is then allocated once, at its final size, and only the other queries are searched again.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from voisin._core.arrays import LANES, Floats, Ints, empty_answer
from voisin._core.formula import Formula
from voisin._core.neighborhoods import Neighborhoods
from voisin._core.sparse import SparseMatrix
from voisin._core.within import Within
from voisin._structures import Structure

_BUFFERED = 2**20  # neighbours, at 16 bytes each


@dataclass(frozen=True)
class RadiusSearch:
    structure: Structure
    formula: Formula
    blocks: Callable[[], Iterable[tuple[slice, Floats | SparseMatrix]]]
    radii: Floats
    threads: int

    def count(self) -> Ints:
        return self._first_search(room=0)[0]

    def list(self, rows: int) -> Neighborhoods:
        room = min(rows, _BUFFERED // max(1, len(self.radii)))
        counts, buffered_distances, buffered_ids = self._first_search(room)
        offsets = np.zeros(len(counts) + 1, np.int64)
        np.cumsum(counts, out=offsets[1:])
        distances, ids = empty_answer((int(offsets[-1]) + LANES,))

        fitted = np.flatnonzero((counts <= room) & (counts > 0))
        sizes = counts[fitted]
        ranks = np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes)
        sources, targets = np.repeat(fitted * room, sizes) + ranks, np.repeat(offsets[fitted], sizes) + ranks
        distances[targets], ids[targets] = buffered_distances[sources], buffered_ids[sources]

        for span, queries in self.blocks() if counts.max(initial=0) > room else ():
            if len(again := np.flatnonzero(counts[span] > room)):
                starts, rooms = offsets[span][again], counts[span][again]
                question = Within(self.formula, self.radii[span][again], starts, rooms, rooms.copy(), distances, ids)
                self.structure.search(queries[again], question, self.threads)
        return Neighborhoods(offsets, ids[:-LANES], distances[:-LANES])

    def _first_search(self, room: int) -> tuple[Ints, Floats, Ints]:
        counts = np.empty(len(self.radii), np.int64)
        distances, ids = empty_answer((room * len(counts) + LANES,))
        for span, queries in self.blocks():
            starts, rooms = room * np.arange(span.start, span.stop), np.full(span.stop - span.start, room)
            question = Within(self.formula, self.radii[span].copy(), starts, rooms, counts[span], distances, ids)
            self.structure.search(queries, question, self.threads)
        return counts, distances, ids
