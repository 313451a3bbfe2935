"""The scan as `Index` sees it: it holds the codes, and deals the queries out in batches."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from voisin._core.arrays import Array, Floats, Ints, empty_answer, round_up
from voisin._core.collector import Question
from voisin._core.copies import count_earlier_copies
from voisin._core.formula import Formula
from voisin._core.nearest import Nearest
from voisin._core.points import Points, for_each_chunk
from voisin._jit import kernel
from voisin._jit.pool import run_in_chunks
from voisin._jit.tile import MAX_COLUMNS, TILE_QUERIES
from voisin._structures.scan.clusters import Survey, clearances
from voisin._structures.scan.codes import Codes, encode_rows
from voisin._structures.scan.shortlist import capacity_for
from voisin._structures.scan.sweep import Track, stripe_masks
from voisin._structures.scan.tiers import Batch, Tiers
from voisin.metrics.base import Metric

_SEATS = 256  # enough to hide the cost of reading the rows; if those are few, it takes more to hide Python's
_MOST_HELD = 2**19  # values or shortlisted rows in one batch, which bounds a thread's working set
_LEAST_VALUES_PER_CHUNK = 2**21  # less work is not worth waking a thread for
_VALUES_PER_BATCH = 2**28  # a few milliseconds
_FEWEST_COUNTED = 256  # rows: a query costs about this many however few there are
_ROWS_PER_NEIGHBOUR = 12  # with fewer, a screen would pass too many of the rows to save anything
_FEWEST_SCREENED = 2**14  # values; on fewer, exact keys throughout are as quick
_FEWEST_WORTH_CODES = 32  # queries that their own clusters cannot answer, and that pay for one common frame


class _Group:
    """Rows that are swept together: all of them, or a cluster."""

    def __init__(self, ids: Ints, earlier_copies: Array | None, codes: Codes | None) -> None:
        self.codes, self._earlier_copies = codes, None if earlier_copies is None else earlier_copies[ids]
        self._whole = Track(ids, stripe_masks(np.ones(len(ids), bool)))
        self._last = 0, self._whole

    def __len__(self) -> int:
        return len(self._whole.ids)

    def track(self, k: int) -> Track:
        """Equal rows tie, so no screen rules them out, but only the first k can be among the k nearest."""
        if self._earlier_copies is None or not k:
            return self._whole
        known_k, track = self._last
        if k != known_k:
            track = Track(track.ids, stripe_masks(self._earlier_copies < k))
            self._last = k, track
        return track


class _Job(NamedTuple):
    group: _Group
    numbers: Ints


class Scan:
    def __init__(self, points: Points, metric: Metric, threads: int, survey: Survey | None) -> None:
        count, width = points.values.shape
        self._points, self._formula, self._tiers = points, metric.formula, Tiers(points, metric)
        self._metric = metric
        self._is_screened = count * width >= _FEWEST_SCREENED
        copies = count_earlier_copies(points.values, threads) if self._is_screened else None
        is_coded = self._is_screened and metric.key_form is not None and width <= MAX_COLUMNS

        def group(ids: Ints, with_codes: bool) -> _Group:
            return _Group(ids, copies, encode_rows(points, ids, metric, threads) if with_codes and len(ids) else None)

        self._clusters: list[_Group] = []
        if survey:
            self._centres = Scan(Points(survey.centres), metric, threads, None)
            homes, reaches = np.empty(count, np.int64), np.empty(count)

            def assign(start: int, stop: int) -> None:
                distances, nearest = self._nearest_centres(points.take(slice(start, stop)), 1, threads=1)
                reaches[start:stop], homes[start:stop] = distances[:, 0], nearest[:, 0]

            for_each_chunk(assign, count, max(1, width // 4), threads)
            self._radius = float(reaches.max())
            self._clusters = [group(ids, True) for ids in _members(homes, len(survey.centres))]
        self._everything = group(np.arange(count), is_coded and not self._clusters)

    def take(self, ids: slice) -> Floats:
        return self._points.take(ids)

    def search(self, queries: Floats, question: Question, threads: int) -> None:
        waiting = np.arange(len(queries))
        if self._clusters:
            distances, centres = self._nearest_centres(queries, 2, threads)
            clear = clearances(distances[:, 0], distances[:, 1], self._radius)
            at_home = zip(self._clusters, _members(centres[:, 0], len(self._clusters)), strict=True)
            limits = np.full(len(queries), np.nan)

            def search_at_home(group: _Group, batch: Batch) -> None:
                assert group.codes
                limits[batch.numbers] = self._tiers.sift_in_int8(group.codes, group.track(question.k), batch)

            jobs = [_Job(*job) for job in at_home if len(job[0]) >= max(1, question.k)]
            _deal(search_at_home, jobs, queries, question, threads)
            waiting = np.flatnonzero(~(limits < clear))
            if len(waiting) >= _FEWEST_WORTH_CODES and not self._everything.codes:
                self._everything.codes = encode_rows(
                    self._points, np.arange(len(self._everything)), self._metric, threads
                )
        _deal(self._search_everywhere, [_Job(self._everything, waiting)], queries, question, threads)

    def _search_everywhere(self, group: _Group, batch: Batch) -> None:
        track = group.track(batch.question.k)
        with_screen = self._is_screened and len(group) >= _ROWS_PER_NEIGHBOUR * batch.question.k
        if with_screen and group.codes:
            batch = batch.select(np.isnan(self._tiers.sift_in_int8(group.codes, track, batch)))
        if len(batch.numbers):
            self._tiers.answer_in_floats(track, batch, with_screen)

    def _nearest_centres(self, coordinates: Floats, k: int, threads: int) -> tuple[Floats, Ints]:
        """Their numbers, and their Euclidean distances whatever the metric reports."""
        distances, numbers = empty_answer((len(coordinates), k))
        self._centres.search(coordinates, Nearest(self._formula, distances, numbers), threads)
        _to_keys(self._formula, distances.reshape(-1))
        return np.sqrt(distances), numbers


def _deal(
    work: Callable[[_Group, Batch], None], jobs: list[_Job], queries: Floats, question: Question, threads: int
) -> None:
    """Cut each job into equal batches, as many for each thread, and do them."""
    width = queries.shape[1]
    batches = []
    for group, numbers in jobs:
        if len(numbers):
            values = max(len(group), _FEWEST_COUNTED) * (width + 16)
            most = max(1, _MOST_HELD // max(width, capacity_for(question.k, len(group))))
            most = min(most, max(_SEATS, _VALUES_PER_BATCH // values))
            pieces = round_up(-(-len(numbers) // most), -(-threads // len(jobs)))
            worthwhile = min(most, _LEAST_VALUES_PER_CHUNK // values)
            seats = round_up(max(-(-len(numbers) // pieces), worthwhile), TILE_QUERIES)
            batches += [(group, numbers[first : first + seats]) for first in range(0, len(numbers), seats)]

    def do(start: int, stop: int) -> None:
        for group, numbers in batches[start:stop]:
            work(group, Batch(queries, numbers, question))

    run_in_chunks(do, len(batches), 1, threads)


def _members(homes: Ints, count: int) -> list[Ints]:
    """For each home, the ascending positions that have it."""
    order = np.argsort(homes.astype(np.uint8), kind="stable")  # on bytes this is a counting sort
    return np.split(order, np.bincount(homes, minlength=count).cumsum()[:-1])


@kernel
def _to_keys(formula: Formula, distances: Floats) -> None:
    for place in range(len(distances)):
        distances[place] = formula.key_at(distances[place])
