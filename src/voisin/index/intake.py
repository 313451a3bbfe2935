"""From what a user passes to what a structure takes. Everything is checked here, because kernels check nothing."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from voisin._core.arrays import Array, Floats
from voisin._core.points import BadRowError, Points, as_matrix, finite_copy, storage_dtype
from voisin._core.sparse import SparseMatrix, as_sparse, is_sparse
from voisin.metrics import Metric

MAX_ROWS = 2**31 - 1
MAX_DENSE_COLUMNS = 2**20

_SMALL_VALUES = 2**14  # each dtype compiles its own kernels, which so small a table is not worth
# Queries are converted a block at a time, so that their number does not show in the working set.
_BLOCK_VALUES = 2**21
_MOST_BLOCK_QUERIES = 2**19
_SPARSE_BLOCK_QUERIES = 2**13
_QUERIES_PER_THREAD = 256
_MOST_VALUES_PER_THREAD = 2**20


class Intake:
    """Reads an index's rows, learns what the metric needs of them, and reads queries to match."""

    def __init__(self, metric: Metric) -> None:
        self.metric = metric

    def read_rows(self, data: Any, threads: int) -> Points | SparseMatrix:
        self.is_sparse = is_sparse(data)
        matrix = data if self.is_sparse else as_matrix(data, "rows", threads)
        if 0 in matrix.shape:
            raise ValueError(f"rows is empty (its shape is {matrix.shape}): an index needs a row and a column.")
        self.count, self.width = int(matrix.shape[0]), int(matrix.shape[-1])
        if self.count > MAX_ROWS or (self.width > MAX_DENSE_COLUMNS and not self.is_sparse):
            raise ValueError(f"rows has shape {matrix.shape}, and the limit is ({MAX_ROWS}, {MAX_DENSE_COLUMNS}).")
        try:
            if self.is_sparse:
                points = self.metric.sparse_points(as_sparse(matrix, "rows"))
                self.metric = self.metric.fitted(points)
                return points
            dtype = np.float64 if matrix.size < _SMALL_VALUES else storage_dtype(matrix.dtype)
            values = finite_copy(matrix, dtype, threads, self.metric.accepts_nan)
            self.metric = self.metric.fitted(values)
            return self.metric.points(values, threads)
        except BadRowError as error:
            raise error.located("rows") from None

    def read_queries(self, data: Any, threads: int) -> Array | SparseMatrix:
        """The queries as a matrix of the right width. Its values are checked later, by `blocks`."""
        try:
            matrix = as_sparse(data, "queries") if is_sparse(data) else as_matrix(data, "queries", threads)
        except BadRowError as error:
            raise error.located("queries") from None
        if matrix.shape[1] != self.width:
            raise ValueError(f"queries has {matrix.shape[1]} columns, but the index has {self.width}.")
        return matrix

    def spans(self, count: int, threads: int) -> Iterator[slice]:
        step = _SPARSE_BLOCK_QUERIES
        if not self.is_sparse:
            for_each_thread = max(1, min(_QUERIES_PER_THREAD, _MOST_VALUES_PER_THREAD // self.width))
            step = max(min(_BLOCK_VALUES // self.width, _MOST_BLOCK_QUERIES), for_each_thread * threads)
        return (slice(start, min(start + step, count)) for start in range(0, count, step))

    def blocks(self, queries: Array | SparseMatrix, threads: int) -> Iterator[tuple[slice, Floats | SparseMatrix]]:
        for span in self.spans(queries.shape[0], threads):
            try:
                yield span, self._block(queries[span], threads)
            except BadRowError as error:
                raise error.located("queries", span.start) from None

    def _block(self, queries: Any, threads: int) -> Floats | SparseMatrix:
        if self.is_sparse:
            return self.metric.sparse_points(as_sparse(queries, "queries"))
        dense = queries.toarray() if is_sparse(queries) else queries
        values = finite_copy(dense, np.float64, threads, self.metric.accepts_nan)
        return self.metric.points(values, threads).take(slice(None))
