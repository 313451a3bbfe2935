"""`Index`: everything is checked here, because kernels check nothing."""

import numbers
import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from voisin import metrics
from voisin._core.arrays import Array, Floats, Ints, empty_answer
from voisin._core.checks import choose, whole_number
from voisin._core.collector import Question
from voisin._core.nearest import Nearest
from voisin._core.neighborhoods import Neighborhoods
from voisin._core.points import (
    MAX_COLUMNS,
    MAX_ROWS,
    BadRowError,
    Points,
    as_matrix,
    finite_copy,
    on_host,
    storage_dtype,
)
from voisin._jit.pool import MAX_THREADS, available_threads
from voisin.index import methods
from voisin.index.planner import Plan, choose_structure
from voisin.index.radius import count_within, list_within

# Queries are converted a block at a time, so that their number does not show in the working set.
_BLOCK_VALUES = 2**21
_MOST_BLOCK_QUERIES = 2**19
_LEAST_QUERIES_PER_THREAD = 256
_SMALL_VALUES = 2**14


class Index:
    """Finds the nearest rows to any query, exactly.

    Every method gives the same ids and the same distances, bit for bit, ordered by (distance, id). Ids count
    the rows from 0. The index keeps its own copy of the rows, and any number of threads may query it at once.

    Parameters
    ----------
    rows : array-like, shape (n_rows, n_columns)
        Finite numbers of any real or boolean dtype. Rows and queries may also be CuPy or PyTorch arrays.
    metric : str or voisin.metrics.Metric
        "euclidean", "manhattan", "chebyshev", "cosine", "inner_product", or an object such as
        `voisin.metrics.Minkowski(p=3)`.
    method : str or voisin.methods.Method
        "scan", "kdtree", or "auto", which measures on a sample how well a tree would prune.
    recall : float, optional
        The least share of the true neighbours to return. The methods are all exact, so they meet any.
    threads : int, optional
        By default, one for each core that the process may use. Results do not depend on it.
    seed : int
        Picks the sample for "auto". Results do not depend on it.
    device : str
        "cpu", or "cuda" or "cuda:1" to scan on an NVIDIA GPU by Euclidean distance, cosine or inner product.
        Results do not depend on it.

    Attributes
    ----------
    plan : Plan
        The method in use, and the reason for it.
    metric : voisin.metrics.Metric

    Examples
    --------
    >>> index = Index([[3, 4], [-5, 0], [0, 5], [1, 0]])
    >>> distances, ids = index.query([[0, 0]], k=3)
    >>> distances, ids
    (array([[1., 5., 5.]]), array([[3, 0, 1]]))
    >>> index.query_radius([[0, 4]], r=3)[0]
    (array([1., 3.]), array([2, 0]))
    """

    def __init__(
        self,
        rows: ArrayLike,
        metric: str | metrics.Metric = "euclidean",
        method: str | methods.Method = "auto",
        recall: float | None = None,
        threads: int | None = None,
        seed: int = 0,
        device: str = "cpu",
    ) -> None:
        self.metric = metrics.resolve(metric)
        self._formula = self.metric.formula
        chosen = (
            method
            if isinstance(method, methods.Method)
            else choose("method", method, {"auto": None, **methods.BY_NAME})
        )
        if recall is not None and not (isinstance(recall, numbers.Real) and 0 < recall <= 1):
            raise ValueError(f"recall must be None or a number above 0 and at most 1, not {recall!r}.")
        self._threads = None if threads is None else min(whole_number("threads", threads), MAX_THREADS)
        seed = whole_number("seed", seed, least=0)
        if not re.fullmatch(r"cpu|cuda(:(0|[1-9][0-9]*))?", str(device)):
            raise ValueError(f"device must be 'cpu', 'cuda' or a numbered GPU such as 'cuda:1', not {device!r}.")

        matrix = as_matrix(rows, "rows", self.threads)
        self._count, self._width = matrix.shape
        if not matrix.size:
            raise ValueError(f"rows is empty (its shape is {matrix.shape}): an index needs a row and a column.")
        if self._count > MAX_ROWS or self._width > MAX_COLUMNS:
            raise ValueError(f"rows has shape {matrix.shape}, and the limit is ({MAX_ROWS}, {MAX_COLUMNS}).")
        # Each dtype compiles its own kernels, which a small table is not worth.
        points = self._points(
            matrix, np.float64 if matrix.size < _SMALL_VALUES else storage_dtype(matrix.dtype), "rows"
        )
        if str(device) != "cpu":
            chosen = chosen or methods.Scan()
            self._structure = chosen.build_on_gpu(points, self.metric, self.threads, str(device))
            self.plan = Plan(chosen.name, f"It is the method that runs on {device}.")
        elif chosen is None:
            self._structure, self.plan = choose_structure(points, self.metric, self.threads, seed)
        else:
            self._structure = chosen.build(points, self.metric, self.threads)
            self.plan = Plan(chosen.name, "It was asked for.")

    @property
    def threads(self) -> int:
        """How many threads a call may use."""
        return self._threads or available_threads()

    def __len__(self) -> int:
        return int(self._count)

    def __repr__(self) -> str:
        return f"<Index of {self._count} rows by {self._width} columns: {self.metric}, {self.plan.method}>"

    def query(self, queries: ArrayLike, k: int) -> tuple[Floats, Ints]:
        """The `k` nearest rows to each query.

        Returns
        -------
        distances : ndarray of float64, shape (n_queries, k)
        ids : ndarray of int64, shape (n_queries, k)
        """
        matrix = self._as_queries(queries)
        distances, ids = _answer_for(len(matrix), k, self._count, "rows")
        for span, block in self._blocks(matrix):
            self._search(block, Nearest(self._formula, distances[span], ids[span]))
        return distances, ids

    def query_self(self, k: int) -> tuple[Floats, Ints]:
        """Each row's `k` nearest other rows. A row is left out by its id, so its duplicates are still found."""
        distances, ids = _answer_for(self._count, k, self._count - 1, "other rows")
        for span in self._spans(self._count):
            self._search(self._structure.take(span), Nearest(self._formula, distances[span], ids[span], span.start))
        return distances, ids

    def query_radius(self, queries: ArrayLike, r: ArrayLike) -> Neighborhoods:
        """The rows at a distance of `r` or less from each query. `r` is one radius, or one for each query."""
        matrix = self._as_queries(queries)
        radii = self._as_radii(r, len(matrix))
        return list_within(self._search, lambda: self._blocks(matrix), self._formula, radii, self._count)

    def count_radius(self, queries: ArrayLike, r: ArrayLike) -> Ints:
        """How many rows `query_radius` would give for each query."""
        matrix = self._as_queries(queries)
        return count_within(self._search, lambda: self._blocks(matrix), self._formula, self._as_radii(r, len(matrix)))

    def _search(self, queries: Floats, question: Question) -> None:
        self._structure.search(queries, question, self.threads)

    def _as_queries(self, queries: ArrayLike) -> Array:
        matrix = as_matrix(queries, "queries", self.threads)
        if matrix.shape[1] != self._width:
            raise ValueError(f"queries has {matrix.shape[1]} columns, but the index has {self._width}.")
        return matrix

    def _as_radii(self, r: ArrayLike, count: int) -> Floats:
        radii = np.asarray(on_host(r))
        if radii.dtype.kind not in "iuf" or radii.shape not in ((), (count,)):
            raise ValueError(f"r must be a number, or one for each of the {count} queries, not {r!r}.")
        if len(bad := np.flatnonzero(~(radii >= self.metric.least_distance) | (radii == -np.inf))):
            name = f"r[{bad[0]}]" if radii.ndim else "r"
            raise ValueError(f"{name} is {radii.flat[bad[0]]}, which no distance can be.")
        return np.broadcast_to(radii.astype(np.float64, copy=False), count)

    def _spans(self, count: int) -> Iterator[slice]:
        step = min(_BLOCK_VALUES // self._width, _MOST_BLOCK_QUERIES)
        if count > step:
            step = max(step, _LEAST_QUERIES_PER_THREAD * self.threads)
        return (slice(start, min(start + step, count)) for start in range(0, count, max(step, 1)))

    def _blocks(self, queries: Array) -> Iterator[tuple[slice, Floats]]:
        for span in self._spans(len(queries)):
            yield span, self._points(queries[span], np.float64, "queries", span.start).take(slice(None))

    def _points(self, matrix: Array, dtype: DTypeLike, name: str, first_row: int = 0) -> Points:
        threads = self.threads
        try:
            return self.metric.points(finite_copy(matrix, dtype, threads), threads)
        except BadRowError as error:
            raise ValueError(f"Row {first_row + error.row} of {name} {error.fault}.") from None


def _answer_for(queries: int, k: int, eligible: int, kind: str) -> tuple[Floats, Ints]:
    k = whole_number("k", k)
    if k > eligible:
        raise ValueError(f"k is {k}, but the number of {kind} in the index is only {eligible}.")
    return empty_answer((queries, k))
