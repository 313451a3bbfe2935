"""The k-d tree as `Index` sees it."""

import functools

import numpy as np
from numpy.typing import NDArray

from voisin._core.arrays import LANES, Floats
from voisin._core.collector import Question
from voisin._core.points import Points
from voisin._jit.pool import checkpoint, run_in_chunks
from voisin._structures.kdtree.build import build
from voisin._structures.kdtree.search import find_homes, search, sort_by_home
from voisin.metrics.base import Metric

DEFAULT_LEAF_SIZE = 48
_FEWEST_SORTED = 256  # fewer queries share too few leaves to gain from being sorted
_MOST_BUCKETS = 2**15  # so that the sort's tallies stay in cache
_QUERIES_PER_CHUNK = 128
_WORST_VALUES_PER_CHUNK = 2**29  # so that a few slow queries are shared out too
_DESCENTS_PER_CHUNK = 4096


class KDTree:
    def __init__(self, points: Points, metric: Metric, threads: int, leaf_size: int = DEFAULT_LEAF_SIZE) -> None:
        self._formula = metric.formula
        self._count = len(points.values)
        stretches = metric.stretches(points.values.shape[1])
        self._rows, self._nodes, self._splits, self._levels = build(points, stretches, leaf_size, threads)

    def search(self, queries: Floats, question: Question, threads: int) -> None:
        order = self._order(queries, threads)
        grain = max(1, min(_QUERIES_PER_CHUNK, _WORST_VALUES_PER_CHUNK // self._rows.columns.size))
        run_in_chunks(
            lambda start, stop: self._search(queries, order[start:stop], question), len(order), grain, threads
        )

    def rows_visited(self, queries: Floats, question: Question) -> float:
        """How many rows and boxes a search compares with each query, on average."""
        return LANES * self._search(queries, np.arange(len(queries), dtype=np.int32), question) / len(queries)

    def take(self, ids: slice) -> Floats:
        return np.ascontiguousarray(self._rows.columns.take(self._slots[ids], axis=1).T, np.float64)

    @functools.cached_property
    def _slots(self) -> NDArray[np.int32]:
        slots = np.empty(self._count, np.int32)
        slots[self._rows.ids[: self._count]] = np.arange(self._count, dtype=np.int32)
        return slots

    def _search(self, queries: Floats, order: NDArray[np.int32], question: Question) -> int:
        collector, all_vectors = question.collector(1), 0
        while len(order):
            checkpoint()
            answered, vectors = search(self._rows, self._nodes, self._formula, queries, order, collector)
            order, all_vectors = order[answered:], all_vectors + vectors
        return all_vectors

    def _order(self, queries: Floats, threads: int) -> NDArray[np.int32]:
        """Queries that fall close together read the same leaves, and take the same branches."""
        order = np.arange(len(queries), dtype=np.int32)
        if len(queries) >= _FEWEST_SORTED:
            homes = np.empty_like(order)

            def descend(start: int, stop: int) -> None:
                find_homes(self._nodes, self._splits, self._levels, queries[start:stop], homes[start:stop])

            run_in_chunks(descend, len(queries), _DESCENTS_PER_CHUNK, threads)
            shift = (self._count // min(len(queries), _MOST_BUCKETS)).bit_length()
            sort_by_home(homes, shift, np.zeros((self._count >> shift) + 1, np.int64), order)
        return order
