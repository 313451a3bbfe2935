"""The scan as `Index` sees it: batches of queries, handed down from screen to screen until they are answered."""

import functools
import math
from typing import NamedTuple

import numpy as np

from voisin._core.arrays import Array, Floats, Ints, round_up
from voisin._core.collector import Question
from voisin._core.copies import count_earlier_copies, fingerprints, first_copies
from voisin._core.exact import ExactKeys
from voisin._core.points import Points, for_each_chunk
from voisin._jit.pool import run_in_chunks
from voisin._jit.tile import MAX_COLUMNS, TILE_QUERIES
from voisin._structures.scan.codes import encode_rows, fit_frame
from voisin._structures.scan.floats import exact_tiles, float_screen
from voisin._structures.scan.int8 import int8_screen
from voisin._structures.scan.shortlist import Gauge, capacity_for, empty_shortlist
from voisin._structures.scan.sweep import Tiles, stripe_masks, sweep, tour
from voisin.metrics.base import KeyForm, Metric

_MOST_SEATS = 256  # enough to hide the cost of reading the rows
_MOST_HELD = 2**19  # values or shortlisted rows in one batch, which bounds a thread's working set
_LEAST_VALUES_PER_CHUNK = 2**21  # less work is not worth waking a thread for
_ROWS_PER_NEIGHBOUR = 12  # with fewer, a screen would pass too many of the rows to save anything
_FEWEST_SCREENED = 2**14  # values; on fewer, exact keys throughout are as quick
_COPY_SAMPLE = 256  # rows; it shows any group of equal rows that is large enough to matter
_LARGEST_WHOLE_FLOAT32 = 2**24

# The share of the rows at which exact keys for them cost as much as the next tier would.
_INT8_SHARE = 1 / 16
_FLOAT32_SHARE = 1 / 6
_ALLOWANCE = 16  # further exact keys for each neighbour, spent while the limit is still loose
_FEWEST_RECENTRED = 8  # a new centre must answer this many queries to have paid for its sweep


class _Batch(NamedTuple):
    """Some of the queries of a search, which take one seat each."""

    queries: Floats
    numbers: Ints
    question: Question
    masks: Ints

    @property
    def coordinates(self) -> Floats:
        return self.queries[self.numbers]

    def select(self, which: Array) -> "_Batch":
        return _Batch(self.queries, self.numbers[which], self.question, self.masks)


class Scan:
    def __init__(self, points: Points, metric: Metric, threads: int) -> None:
        self._points, self._metric, self._formula = points, metric, metric.formula
        self._count, self._width = points.values.shape
        self._of_gaps = metric.key_form is not KeyForm.NEGATED_PRODUCTS
        self._all_rows = stripe_masks(np.ones(self._count, bool))
        self._codes = self._earlier_copies = None
        self._last_masks = 0, self._all_rows
        self._is_screened = self._count * self._width >= _FEWEST_SCREENED
        if self._is_screened:
            if metric.key_form or metric.norm_degree:
                self._frame = fit_frame(points, centred=self._of_gaps)
            self._earlier_copies = _earlier_copies(points.values, threads)
            if metric.key_form and self._width <= MAX_COLUMNS:
                self._codes = encode_rows(points, self._frame, self._of_gaps, threads)

    def take(self, ids: slice) -> Floats:
        return self._points.take(ids)

    def search(self, queries: Floats, question: Question, threads: int) -> None:
        most = max(1, min(_MOST_SEATS, _MOST_HELD // max(self._width, capacity_for(question.k))))
        # Equal batches, and as many for each thread.
        batches = round_up(-(-len(queries) // most), threads)
        worthwhile = _LEAST_VALUES_PER_CHUNK // (self._count * (self._width + 16))
        seats = round_up(max(-(-len(queries) // batches), min(worthwhile, most)), TILE_QUERIES)
        masks = self._masks(question.k)

        def answer(start: int, stop: int) -> None:
            for first in range(start, stop, seats):
                self._answer(_Batch(queries, np.arange(first, min(first + seats, stop)), question, masks))

        run_in_chunks(answer, len(queries), seats, threads)

    def _masks(self, k: int) -> Ints:
        if self._earlier_copies is None or not k:
            return self._all_rows
        known_k, masks = self._last_masks
        if k != known_k:
            masks = stripe_masks(self._earlier_copies < k)
            self._last_masks = k, masks
        return masks

    def _answer(self, batch: _Batch) -> None:
        if self._is_screened and self._count >= _ROWS_PER_NEIGHBOUR * batch.question.k:
            if self._codes:
                screen = int8_screen(self._codes, self._frame, self._of_gaps, batch.coordinates)
                batch = self._sift(*screen, _INT8_SHARE, batch)
            if len(batch.numbers) and self._is_exact_in_float32(batch.coordinates):
                self._sweep(batch, np.float32)
                return
            if len(batch.numbers) and self._metric.norm_degree:
                batch = self._sift_in_float32(self._metric.norm_degree, batch)
        if len(batch.numbers):
            self._sweep(batch, np.float64)

    def _sweep(self, batch: _Batch, dtype: type) -> None:
        tiles = exact_tiles(self._points, self._formula, batch.coordinates, dtype)
        collector = batch.question.collector(round_up(len(batch.numbers), TILE_QUERIES))
        for leg in tour(batch.masks, tiles, collector):
            sweep(tiles, collector, batch.numbers, leg)

    def _sift(self, tiles: Tiles, gauge: Gauge, share: float, batch: _Batch) -> _Batch:
        """Answer the queries that this screen serves well, and return the others."""
        seats, k = len(batch.numbers), batch.question.k
        exact = ExactKeys(self._points, self._formula, batch.queries, batch.numbers, batch.question.collector(seats))
        with empty_shortlist(gauge, exact, k) as shortlist:
            for leg in tour(batch.masks, tiles, shortlist):
                budget = int(share * min(self._count, leg.stop * leg.block_rows)) + _ALLOWANCE * (k + 8)
                sweep(tiles, shortlist._replace(budget=budget), batch.numbers, leg)
        return batch.select(np.isnan(shortlist.limits[:seats]))

    def _sift_in_float32(self, degree: float, batch: _Batch) -> _Batch:
        """Float32 is precise only near its centre, so clusters that lie far apart each get a turn at it."""
        while waiting := len(batch.numbers):
            centre = batch.queries[batch.numbers[0]]
            with np.errstate(over="ignore"):
                # Queries that will give up sit together, so that their tiles are skipped.
                batch = batch.select(np.abs(batch.coordinates - centre).max(axis=1).argsort(kind="stable"))
            screen = float_screen(self._points, self._formula, degree, batch.coordinates, centre, self._frame.scale)
            batch = self._sift(*screen, _FLOAT32_SHARE, batch)
            if waiting - len(batch.numbers) < _FEWEST_RECENTRED:
                break
        return batch

    def _is_exact_in_float32(self, queries: Floats) -> bool:
        """Small whole numbers are, and they are also what ties in masses, which defeats any screen."""
        reach = _whole_reach(queries)
        if reach < math.inf:
            reach = max(reach, self._whole_reach_of_rows)
        return self._metric.largest_whole_key(reach, self._width) <= _LARGEST_WHOLE_FLOAT32

    @functools.cached_property
    def _whole_reach_of_rows(self) -> float:
        reaches: list[float] = []

        def measure(start: int, stop: int) -> None:
            reaches.append(_whole_reach(self._points.take(slice(start, stop))))

        for_each_chunk(measure, self._count, self._width, threads=1)
        return max(reaches)


def _earlier_copies(values: Array, threads: int) -> Array | None:
    """Equal rows tie, so no screen rules them out, but only the first k can be among the k nearest."""
    picks = np.random.default_rng(0).choice(len(values), min(len(values), _COPY_SAMPLE), replace=False)
    if len(np.unique(fingerprints(values[picks]))) >= len(picks) - 1:
        return None
    return count_earlier_copies(first_copies(values, fingerprints(values), threads))


def _whole_reach(values: Floats) -> float:
    """The largest magnitude if all the values are whole, and infinity if not."""
    return float(np.abs(values).max()) if (values == np.rint(values)).all() else math.inf
