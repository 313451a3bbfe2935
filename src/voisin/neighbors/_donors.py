"""The search behind imputation: for each missing cell, the nearest rows that have a value in its column.

One search among all the rows serves every gap of a query. Only a cell with too few donors in that answer is
searched for again, among its column's donors alone. Both give the order (distance, id), and so the same donors.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from voisin._core.arrays import Array, Floats, Ints
from voisin.index import Index

_BLOCK_NEIGHBOURS = 2**19  # held at a time, at 16 bytes each
_SURPLUS = 3  # the first search takes this many times k rows, which is enough unless most lack the column


class Donors(NamedTuple):
    """For some queries that lack `column`, the nearest rows that have it. Arrays hold one query a row."""

    column: int
    queries: Ints
    distances: Floats
    ids: Ints


def find_donors(
    rows: Array, has: Array, queries: Array, lacks: Array, k: int, build_index: Callable[[Array], Index]
) -> Iterator[Donors]:
    """Cover each true cell of `lacks` once, with `k` donors or as many as its column has, if it has any.

    Parameters
    ----------
    rows, queries : ndarray
        What the index measures.
    has, lacks : ndarray of bool
        For each row, the columns that it can give, and for each query, those that it wants. These need not be
        the columns that are measured.
    """
    supplies = np.minimum(has.sum(axis=0), k)
    lacks = lacks & (supplies > 0)
    asking = np.flatnonzero(lacks.any(axis=1))
    if not len(asking):
        return
    for numbers, distances, ids in _search(build_index(rows), queries, asking, min(_SURPLUS * k, len(rows))):
        for column in np.flatnonzero(lacks[numbers].any(axis=0)).tolist():
            wanting, supply = np.flatnonzero(lacks[numbers, column]), supplies[column]
            gives = has[ids[wanting], column]
            ranks = gives.cumsum(axis=1)
            served = ranks[:, -1] >= supply
            wanting, chosen = wanting[served], (gives & (ranks <= supply))[served]
            if len(wanting):
                lacks[numbers[wanting], column] = False
                shape = len(wanting), supply
                yield Donors(
                    column,
                    numbers[wanting],
                    distances[wanting][chosen].reshape(shape),
                    ids[wanting][chosen].reshape(shape),
                )
    for column in np.flatnonzero(lacks.any(axis=0)).tolist():
        givers, asking = np.flatnonzero(has[:, column]), np.flatnonzero(lacks[:, column])
        for numbers, distances, ids in _search(build_index(rows[givers]), queries, asking, supplies[column]):
            yield Donors(column, numbers, distances, givers[ids])


def _search(index: Index, queries: Array, asking: Ints, k: int) -> Iterator[tuple[Ints, Floats, Ints]]:
    step = max(1, _BLOCK_NEIGHBOURS // max(k, queries.shape[1]))
    for start in range(0, len(asking), step):
        numbers = asking[start : start + step]
        yield numbers, *index.query(queries[numbers], k)
