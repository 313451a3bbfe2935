"""Search by a metric whose distances come from Python: they are asked for, and handed to the collector."""

import numpy as np

from voisin._core.arrays import LANES, Floats
from voisin._core.collector import Collector, Question, offer_all
from voisin._core.points import Points
from voisin._jit import kernel
from voisin._jit.memory import pointer
from voisin.metrics.base import Tabulated

_TABLE_VALUES = 2**18


class Table:
    def __init__(self, points: Points, metric: Tabulated) -> None:
        self._points, self._metric = points, metric

    def take(self, ids: slice) -> Floats:
        return self._points.take(ids)

    def search(self, queries: Floats, question: Question, threads: int) -> None:
        """On the caller's thread: a user's function holds the GIL, and need not be safe on others."""
        count, collector = len(self._points.values), question.collector(1)
        step = max(1, _TABLE_VALUES // count)
        keys = np.zeros((min(step, len(queries)), count + LANES))
        for first in range(0, len(queries), step):
            asked = queries[first : first + step]
            keys[: len(asked), :count] = self._metric.table(asked, self._points)
            _collect(collector, keys[: len(asked)], count, first)


@kernel
def _collect(collector: Collector, keys: Floats, count: int, first: int) -> None:
    for query in range(len(keys)):
        collector.begin(0, first + query)
        offer_all(collector, pointer(keys, query), count)
        collector.finish(0)
