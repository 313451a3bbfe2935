"""One batch of queries, handed down from screen to screen until all are answered."""

import functools
import math
from typing import NamedTuple

import numpy as np

from voisin._core.arrays import Array, Floats, Ints, round_up
from voisin._core.collector import Collector, Question
from voisin._core.exact import ExactKeys
from voisin._core.points import Points, for_each_chunk
from voisin._jit.tile import TILE_QUERIES
from voisin._structures.scan.codes import Codes, Frame, fit_frame
from voisin._structures.scan.floats import exact_tiles, float_screen
from voisin._structures.scan.int8 import int8_screen
from voisin._structures.scan.shortlist import Gauge, empty_shortlist
from voisin._structures.scan.sweep import Tiles, Track, sweep, tour
from voisin.metrics.base import Metric

# The share of the rows at which exact keys for them cost as much as the next tier would.
_INT8_SHARE = 1 / 16
_FLOAT32_SHARE = 1 / 6
_ALLOWANCE = 16  # further exact keys for each neighbour, spent while the limit is still loose
_FEWEST_RECENTRED = 8  # a new centre must answer this many queries to have paid for its sweep
_LARGEST_WHOLE_FLOAT32 = 2**24


class Batch(NamedTuple):
    """Some of the queries of a search, which take one seat each."""

    queries: Floats
    numbers: Ints
    question: Question

    @property
    def coordinates(self) -> Floats:
        return self.queries[self.numbers]

    def select(self, which: Array) -> "Batch":
        return Batch(self.queries, self.numbers[which], self.question)


class Tiers:
    def __init__(self, points: Points, metric: Metric) -> None:
        self._points, self._metric, self._formula = points, metric, metric.formula

    def sift_in_int8(self, codes: Codes, track: Track, batch: Batch) -> Floats:
        """Answer the queries from the track's rows. Returns their last limits, or NaN where the screen gave up."""
        return self._sift(*int8_screen(codes, batch.coordinates), track, batch, _INT8_SHARE)

    def answer_in_floats(self, track: Track, batch: Batch, with_screen: bool) -> None:
        """Answer all the queries. The track has every row, in order."""
        if with_screen and self._is_exact_in_float32(batch.coordinates):
            self._sweep(track, batch, np.float32)
            return
        if with_screen and self._metric.norm_degree:
            batch = self._sift_in_float32(self._metric.norm_degree, track, batch)
        if len(batch.numbers):
            self._sweep(track, batch, np.float64)

    def _sweep(self, track: Track, batch: Batch, dtype: type) -> None:
        tiles = exact_tiles(self._points, self._formula, batch.coordinates, dtype)
        collector = batch.question.collector(round_up(len(batch.numbers), TILE_QUERIES))
        for leg in tour(track, tiles, collector):
            sweep(tiles, collector, batch.numbers, leg)

    def _sift(self, tiles: Tiles, gauge: Gauge, track: Track, batch: Batch, share: float) -> Floats:
        seats, k = len(batch.numbers), batch.question.k
        collector: Collector = batch.question.collector(seats)
        exact = ExactKeys(self._points, self._formula, batch.queries, batch.numbers, collector)
        with empty_shortlist(gauge, exact, k, len(track.ids)) as shortlist:
            for leg in tour(track, tiles, shortlist):
                # Giving up means a sweep of all the rows, however few the track has.
                seen = len(self._points.values) * leg.stop / leg.blocks
                sweep(tiles, shortlist._replace(budget=int(share * seen) + _ALLOWANCE * (k + 8)), batch.numbers, leg)
        return np.where(np.isnan(shortlist.limits[:seats]), np.nan, collector.limits)

    def _sift_in_float32(self, degree: float, track: Track, batch: Batch) -> Batch:
        """Float32 is precise only near its centre, so queries that lie far apart each get a turn at it."""
        while waiting := len(batch.numbers):
            centre = batch.queries[batch.numbers[0]]
            with np.errstate(over="ignore"):
                # Queries that will give up sit together, so that their tiles are skipped.
                batch = batch.select(np.abs(batch.coordinates - centre).max(axis=1).argsort(kind="stable"))
            screen = float_screen(
                self._points, self._metric, degree, batch.coordinates, self._frame._replace(centre=centre)
            )
            batch = batch.select(np.isnan(self._sift(*screen, track, batch, _FLOAT32_SHARE)))
            if waiting - len(batch.numbers) < _FEWEST_RECENTRED:
                break
        return batch

    def _is_exact_in_float32(self, queries: Floats) -> bool:
        """Small whole numbers are, and they are also what ties in masses, which defeats any screen."""
        reach = _whole_reach(queries)
        if reach < math.inf:
            reach = max(reach, self._whole_reach_of_rows)
        return self._metric.largest_whole_key(reach, queries.shape[1]) <= _LARGEST_WHOLE_FLOAT32

    @functools.cached_property
    def _frame(self) -> Frame:
        return fit_frame(self._points, np.arange(len(self._points.values)), self._metric)

    @functools.cached_property
    def _whole_reach_of_rows(self) -> float:
        reaches: list[float] = []

        def measure(start: int, stop: int) -> None:
            reaches.append(_whole_reach(self._points.take(slice(start, stop))))

        for_each_chunk(measure, len(self._points.values), self._points.values.shape[1], threads=1)
        return max(reaches)


def _whole_reach(values: Floats) -> float:
    """The largest magnitude if all the values are whole, and infinity if not."""
    return float(np.abs(values).max()) if (values == np.rint(values)).all() else math.inf
