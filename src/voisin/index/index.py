"""`Index`, the public face of every search structure."""

import numbers
import re
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from voisin import metrics
from voisin._core.arrays import Floats, Ints, empty_answer
from voisin._core.checks import whole_number
from voisin._core.collector import Question
from voisin._core.formula import Formula
from voisin._core.nearest import Nearest
from voisin._core.neighborhoods import Neighborhoods
from voisin._core.points import on_host
from voisin._jit.pool import MAX_THREADS, available_threads
from voisin.index import methods
from voisin.index.intake import Intake
from voisin.index.planner import Plan, choose_structure
from voisin.index.radius import RadiusSearch


class Index:
    """Finds the nearest rows to any query, exactly.

    Every method gives the same ids and the same distances, bit for bit, ordered by (distance, id). Ids count
    the rows from 0. The index keeps its own copy of the rows, and any number of threads may query it at once.

    Parameters
    ----------
    rows : array-like, shape (n_rows, n_columns)
        Finite numbers of any real or boolean dtype. Rows and queries may also be SciPy sparse matrices, or CuPy or
        PyTorch arrays.
    metric : str or voisin.metrics.Metric
        A name such as "manhattan", "cosine" or "haversine", or an object such as `voisin.metrics.Minkowski(p=3)`.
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
        The manual's page on GPUs says how far that has been verified.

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
        chosen = methods.resolve(method)
        if recall is not None and not (isinstance(recall, numbers.Real) and 0 < recall <= 1):
            raise ValueError(f"recall must be None or a number above 0 and at most 1, not {recall!r}.")
        self._threads = None if threads is None else min(whole_number("threads", threads), MAX_THREADS)
        seed = whole_number("seed", seed, least=0)
        if not re.fullmatch(r"cpu|cuda(:(0|[1-9][0-9]*))?", str(device)):
            raise ValueError(f"device must be 'cpu', 'cuda' or a numbered GPU such as 'cuda:1', not {device!r}.")

        self._intake = Intake(self.metric)
        points = self._intake.read_rows(rows, self.threads)
        fitted = self._intake.metric
        self._formula = fitted.formula
        if str(device) != "cpu":
            chosen = chosen or methods.Scan()
            self._structure = chosen.build_on_gpu(points, fitted, self.threads, str(device))
            self.plan = Plan(chosen.name, f"It is the method that runs on {device}.")
        elif chosen is None:
            self._structure, self.plan = choose_structure(points, fitted, self.threads, seed)
        else:
            self._structure = chosen.build(points, fitted, self.threads)
            self.plan = Plan(chosen.name, "It was asked for.")

    @property
    def threads(self) -> int:
        """How many threads a call may use."""
        return self._threads or available_threads()

    def __len__(self) -> int:
        return self._intake.count

    def __repr__(self) -> str:
        return f"<Index of {len(self)} rows by {self._intake.width} columns: {self.metric}, {self.plan.method}>"

    def query(self, queries: ArrayLike, k: int) -> tuple[Floats, Ints]:
        """The `k` nearest rows to each query.

        Returns
        -------
        distances : ndarray of float64, shape (n_queries, k)
        ids : ndarray of int64, shape (n_queries, k)
        """
        threads = self.threads
        matrix = self._intake.read_queries(queries, threads)
        distances, ids = _answer_for(matrix.shape[0], k, len(self), "rows")
        for span, block in self._intake.blocks(matrix, threads):
            self._structure.search(block, Nearest(self._formula, distances[span], ids[span]), threads)
        return distances, ids

    def query_self(self, k: int) -> tuple[Floats, Ints]:
        """Each row's `k` nearest other rows. A row is left out by its id, so its duplicates are still found."""
        distances, ids = _answer_for(len(self), k, len(self) - 1, "other rows")
        for span in self._intake.spans(len(self), self.threads):
            question = Nearest(self._formula, distances[span], ids[span], first_own_id=span.start)
            self._structure.search(self._structure.take(span), question, self.threads)
        return distances, ids

    def query_radius(self, queries: ArrayLike, r: ArrayLike) -> Neighborhoods:
        """The rows at a distance of `r` or less from each query. `r` is one radius, or one for each query."""
        return self._radius_search(queries, r).list(len(self))

    def count_radius(self, queries: ArrayLike, r: ArrayLike) -> Ints:
        """How many rows `query_radius` would give for each query."""
        return self._radius_search(queries, r).count()

    def _ask(self, queries: ArrayLike, question: Callable[[Formula, slice], Question]) -> None:
        """Put a question of the caller's own, which it makes anew for each span of the queries."""
        threads = self.threads
        for span, block in self._intake.blocks(self._intake.read_queries(queries, threads), threads):
            self._structure.search(block, question(self._formula, span), threads)

    def _radius_search(self, queries: ArrayLike, r: ArrayLike) -> RadiusSearch:
        threads = self.threads
        matrix = self._intake.read_queries(queries, threads)
        radii = _as_radii(r, matrix.shape[0], self.metric)
        blocks = partial(self._intake.blocks, matrix, threads)
        return RadiusSearch(self._structure, self._formula, blocks, radii, threads)


def _as_radii(r: ArrayLike, count: int, metric: metrics.Metric) -> Floats:
    radii = np.asarray(on_host(r))
    if radii.dtype.kind not in "iuf" or radii.shape not in ((), (count,)):
        raise ValueError(f"r must be a number, or one for each of the {count} queries, not {r!r}.")
    for bad in np.flatnonzero(~(radii >= metric.least_distance) | (radii == -np.inf))[:1]:
        raise ValueError(f"{f'r[{bad}]' if radii.ndim else 'r'} is {radii.flat[bad]}, which no distance can be.")
    return np.broadcast_to(radii.astype(np.float64, copy=False), count)


def _answer_for(queries: int, k: int, eligible: int, kind: str) -> tuple[Floats, Ints]:
    k = whole_number("k", k)
    if k > eligible:
        raise ValueError(f"k is {k}, but the number of {kind} in the index is only {eligible}.")
    return empty_answer((queries, k))
