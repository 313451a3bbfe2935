"""The answer to a query whose number of neighbours varies."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import SupportsIndex

from voisin._core.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Neighborhoods:
    """The neighbours of several queries, end to end, as in a compressed sparse row matrix.

    `found[i]` gives the `(distances, ids)` of query `i`, ordered by (distance, id).

    Attributes
    ----------
    offsets : ndarray of int64, shape (n_queries + 1,)
        Query `i` owns positions `offsets[i]` up to `offsets[i + 1]`.
    ids : ndarray of int64
    distances : ndarray of float64
    """

    offsets: Ints
    ids: Ints
    distances: Floats

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, query: SupportsIndex) -> tuple[Floats, Ints]:
        number = operator.index(query)
        if not -len(self) <= number < len(self):
            raise IndexError(f"There is no query {number}: these are the neighbours of {len(self)} queries.")
        number %= len(self)
        own = slice(self.offsets[number], self.offsets[number + 1])
        return self.distances[own], self.ids[own]

    def __iter__(self) -> Iterator[tuple[Floats, Ints]]:
        return map(self.__getitem__, range(len(self)))
