"""Search of sparse rows through an inverted index, which lists the rows that have each column.

If a key is a sum of terms `t(a, b)`, it is the row's key from zero, plus the query's, plus
`t(a, b) - t(a, 0) - t(0, b)` for each column that both have. Adding that up costs one step for each shared entry,
but cancels digits, so it only bounds the key. The rows that the bound cannot rule out are merged with the query,
column by column, which gives the same bits as dense rows would. Under other metrics every row is merged.
"""

from typing import NamedTuple

import numpy as np

from voisin._core.arrays import LANES, Array, Floats, Ints
from voisin._core.collector import Collector, Question, offer_all
from voisin._core.formula import Formula
from voisin._core.nearest import Nearest
from voisin._core.sparse import SparseMatrix
from voisin._jit import helper, kernel, never_inline
from voisin._jit.memory import first_bits, lowest_bit, pointer, scratch, without_lowest_bit
from voisin._jit.pool import checkpoint, run_in_chunks
from voisin._jit.vector import at_most, full, lane, load, store
from voisin.metrics.base import Metric

_SLACK = 2.0**-24  # covers the rounding of a sum of 2**28 terms
_LARGEST_BASE = 1e300  # beyond it a bound could overflow, so the row or query gets none
_PAST_THE_END = 2**62
_ENTRIES_PER_CHUNK = 2**22
_MOST_QUERIES_PER_CHUNK = 64


class Lists(NamedTuple):
    """Compressed rows or columns. Both arrays of entries end in `LANES` spare items."""

    starts: Ints
    places: Array
    values: Floats


def _lists(matrix: SparseMatrix, place_dtype: type = np.int64) -> Lists:
    spare = np.zeros(LANES, np.int8)
    return Lists(
        matrix.indptr.astype(np.int64),
        np.concatenate([matrix.indices, spare], dtype=place_dtype),
        np.append(matrix.data, spare),
    )


class Inverted:
    def __init__(self, rows: SparseMatrix, metric: Metric) -> None:
        self._formula, self._is_additive, self._shape = metric.formula, metric.is_additive, rows.shape
        self._rows = _lists(rows)
        # Hashed features come in billions, and then only the columns in use get a list. One more list stays empty.
        if rows.shape[1] <= rows.nnz:
            self._used, lists = np.arange(rows.shape[1]), rows.indices
        else:
            self._used, lists = np.unique(rows.indices, return_inverse=True)
        self._bases = self._bases_of(self._rows)
        # Rows that get no bound keep their entries out of the sums, where they could make NaN.
        values = np.where(np.repeat(self._bases[:-LANES] > -np.inf, np.diff(rows.indptr)), rows.data, 0)
        by_column = type(rows)((values, lists, rows.indptr), (rows.shape[0], len(self._used) + 1)).tocsc()
        self._columns = _lists(by_column, np.int32)

    def take(self, ids: slice) -> SparseMatrix:
        from scipy.sparse import csr_array

        starts = self._rows.starts[ids.start : ids.stop + 1]
        entries = slice(starts[0], starts[-1])
        arrays = self._rows.values[entries], self._rows.places[entries], starts - starts[0]
        return csr_array(arrays, (len(starts) - 1, self._shape[1]))

    def search(self, queries: SparseMatrix, question: Question, threads: int) -> None:
        asked = _lists(queries)
        lists = np.searchsorted(self._used, queries.indices)
        lists[np.append(self._used, -1)[lists] != queries.indices] = len(self._used)
        probe = Probe(asked, lists, self._bases_of(asked))

        def answer(start: int, stop: int) -> None:
            best = Nearest(Formula(), np.empty((1, question.k)), np.empty((1, question.k), np.int64))
            bounds, collectors = np.empty(len(self._bases)), (best.collector(1), question.collector(1))
            for first in range(start, stop, grain):  # a chunk may have grown on cheaper queries than these
                checkpoint()
                _search(
                    self._rows,
                    self._columns,
                    self._bases,
                    self._formula,
                    probe,
                    first,
                    min(first + grain, stop),
                    bounds,
                    best.ids,
                    *collectors,
                )

        grain = min(max(1, _ENTRIES_PER_CHUNK // (len(self._bases) + len(self._rows.values))), _MOST_QUERIES_PER_CHUNK)
        run_in_chunks(answer, queries.shape[0], grain, threads)

    def _bases_of(self, rows: Lists) -> Floats:
        """Each row's key from zero, less some slack; minus infinity where there is to be no bound."""
        bases = np.zeros(len(rows.starts) - 1 + LANES)
        _keys_from_zero(self._formula, rows, bases)
        return np.where(self._is_additive & (bases < _LARGEST_BASE), bases * (1 - _SLACK), -np.inf)


class Probe(NamedTuple):
    queries: Lists
    lists: Ints  # for each of their entries, the list of its column
    bases: Floats


@kernel
def _keys_from_zero(formula: Formula, rows: Lists, keys: Floats) -> None:
    for row in range(len(rows.starts) - 1):
        key = full(0.0, 1)
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            key = formula.fold(key, full(rows.values[entry], 1), 0.0, rows.places[entry])
        keys[row] = lane(key, 0)


@kernel
def _search(
    rows: Lists,
    columns: Lists,
    bases: Floats,
    formula: Formula,
    probe: Probe,
    start: int,
    stop: int,
    bounds: Floats,
    best_ids: Ints,
    best: Collector,
    collector: Collector,
) -> None:
    count, bound = len(rows.starts) - 1, pointer(bounds, 0)
    for query in range(start, stop):
        collector.begin(0, query)
        _bound_keys(columns, bases, formula, probe, query, bounds)
        # The rows with the best bounds go first, and leave a limit that few others are within.
        if best_ids.size:
            best.begin(0, 0)
            offer_all(best, bound, count)
            best.finish(0)
            for rank in range(best_ids.size):
                row = best_ids[0, rank]
                _offer_exactly(collector, formula, rows, row, probe.queries, query)
                bound[row] = np.nan
            collector.tighten(0)
        for first in range(0, count, LANES):
            limit = collector.limits[0] + abs(collector.limits[0]) * _SLACK
            hits = at_most(load(pointer(bound, first), LANES), limit) & first_bits(count - first)
            while hits:
                _offer_exactly(collector, formula, rows, first + lowest_bit(hits), probe.queries, query)
                hits = without_lowest_bit(hits)
        collector.finish(0)


@helper
def _bound_keys(columns: Lists, bases: Floats, formula: Formula, probe: Probe, query: int, bounds: Floats) -> None:
    bound, changes, zeros = pointer(bounds, 0), scratch(np.float64, LANES), full(0.0, LANES)
    for first in range(0, len(bounds) - LANES, LANES):
        store(pointer(bound, first), load(pointer(bases, first), LANES) + probe.bases[query])
    if probe.bases[query] == -np.inf:
        return
    for entry in range(probe.queries.starts[query], probe.queries.starts[query + 1]):
        coordinate, stop = probe.queries.values[entry], columns.starts[probe.lists[entry] + 1]
        axis = probe.queries.places[entry]
        for first in range(columns.starts[probe.lists[entry]], stop, LANES):
            store(changes, formula.overlap(zeros, load(pointer(columns.values, first), LANES), coordinate, axis))
            ids = pointer(columns.places, first)
            if stop - first >= LANES:  # a loop of fixed length, which LLVM unrolls
                for place in range(LANES):
                    bound[ids[place]] += changes[place]
            else:
                for place in range(stop - first):
                    bound[ids[place]] += changes[place]


@helper
def _offer_exactly(collector: Collector, formula: Formula, rows: Lists, row: int, queries: Lists, query: int) -> None:
    never_inline()
    mine, my_stop, theirs, their_stop = (
        rows.starts[row],
        rows.starts[row + 1],
        queries.starts[query],
        queries.starts[query + 1],
    )
    my_columns, my_values = pointer(rows.places, 0), pointer(rows.values, 0)
    their_columns, their_values = pointer(queries.places, 0), pointer(queries.values, 0)
    key = full(0.0, 1)
    while mine < my_stop or theirs < their_stop:
        my_column = my_columns[mine] if mine < my_stop else _PAST_THE_END
        their_column = their_columns[theirs] if theirs < their_stop else _PAST_THE_END
        is_mine, is_theirs = my_column <= their_column, their_column <= my_column
        value, coordinate = my_values[mine] * is_mine, their_values[theirs] * is_theirs
        key = formula.fold(key, full(value, 1), coordinate, min(my_column, their_column))
        mine, theirs = mine + is_mine, theirs + is_theirs
    if lane(key, 0) <= collector.limits[0]:
        keys, ids = scratch(np.float64, LANES), scratch(np.int64, 1)
        keys[0], ids[0] = lane(key, 0), row
        collector.offer(0, keys, ids, 1)
