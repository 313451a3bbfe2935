"""The scan as `Index` sees it: batches of queries, handed down from screen to screen until they are answered."""

import numpy as np

from voisin._core.arrays import Floats, Ints, round_up
from voisin._core.collector import Question
from voisin._core.exact import ExactKeys
from voisin._core.points import Points
from voisin._jit.pool import run_in_chunks
from voisin._jit.tile import MAX_COLUMNS, TILE_QUERIES
from voisin._structures.scan.codes import encode_rows, fit_frame
from voisin._structures.scan.floats import exact_tiles, float_screen
from voisin._structures.scan.int8 import int8_screen
from voisin._structures.scan.shortlist import Screen, capacity_for, empty_shortlist, sweep_screened
from voisin._structures.scan.sweep import route, sweep_exactly
from voisin.metrics.base import KeyForm, Metric

_MOST_SEATS = 256  # enough to hide the cost of reading the rows
_MOST_HELD = 2**19  # values or shortlisted rows in one batch, which bounds a thread's working set
_LEAST_VALUES_PER_CHUNK = 2**21  # less work is not worth waking a thread for
_ROWS_PER_NEIGHBOUR = 40  # with fewer, a screen would pass too many of the rows to save anything
_FEWEST_SCREENED = 1024

# The share of the rows at which exact keys for them cost as much as the next tier would.
_INT8_SHARE = 1 / 16
_FLOAT32_SHARE = 1 / 6
_FEWEST_RECENTRED = 8  # a new centre must answer this many queries to have paid for its sweep


class Scan:
    def __init__(self, points: Points, metric: Metric, threads: int) -> None:
        self._points, self._formula, self._degree = points, metric.formula, metric.norm_degree
        self._count, self._width = points.values.shape
        self._of_gaps = metric.key_form is not KeyForm.NEGATED_PRODUCTS
        self._codes = None
        if self._count >= _FEWEST_SCREENED:
            self._frame = fit_frame(points, centred=self._of_gaps)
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

        def answer(start: int, stop: int) -> None:
            for first in range(start, stop, seats):
                self._answer(queries, np.arange(first, min(first + seats, stop)), question)

        run_in_chunks(answer, len(queries), seats, threads)

    def _answer(self, queries: Floats, numbers: Ints, question: Question) -> None:
        if self._count >= max(_FEWEST_SCREENED, _ROWS_PER_NEIGHBOUR * question.k):
            if self._codes:
                screen = int8_screen(self._codes, self._frame, self._of_gaps, queries[numbers])
                numbers = self._sift(screen, _INT8_SHARE, queries, numbers, question)
            if self._degree and len(numbers):
                numbers = self._sift_in_float32(self._degree, queries, numbers, question)
        if len(numbers):
            tiles = exact_tiles(self._points, self._formula, queries[numbers])
            collector = question.collector(round_up(len(numbers), TILE_QUERIES))
            for leg in route(self._count, self._width * len(numbers)):
                sweep_exactly(tiles, collector, numbers, leg)

    def _sift_in_float32(self, degree: float, queries: Floats, numbers: Ints, question: Question) -> Ints:
        """Float32 is precise only near its centre, so clusters that lie far apart each get a turn at it."""
        while len(numbers):
            centre = queries[numbers[0]]
            with np.errstate(over="ignore"):
                # Queries that will give up sit together, so that their tiles are skipped.
                numbers = numbers[np.abs(queries[numbers] - centre).max(axis=1).argsort(kind="stable")]
            screen = float_screen(
                self._points, self._formula, degree, queries[numbers], centre, self._frame.scale
            )
            waiting, numbers = len(numbers), self._sift(screen, _FLOAT32_SHARE, queries, numbers, question)
            if waiting - len(numbers) < _FEWEST_RECENTRED:
                break
        return numbers

    def _sift(self, screen: Screen, share: float, queries: Floats, numbers: Ints, question: Question) -> Ints:
        """Answer the queries that this screen serves well, and return the numbers of the others."""
        shortlist = empty_shortlist(len(numbers), question.k, self._width, share)
        exact = ExactKeys(self._points, self._formula, queries, numbers, question.collector(len(numbers)))
        for leg in route(self._count, self._width * len(numbers)):
            sweep_screened(screen, shortlist, exact, leg)
        return numbers[np.isnan(shortlist.limits[: len(numbers)])]
