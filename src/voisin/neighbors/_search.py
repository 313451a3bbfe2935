"""The searches behind every estimator: an `Index`, and wrappers for the inputs that an index does not take."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from voisin import metrics
from voisin._core.arrays import Array, Floats, Ints
from voisin._core.neighborhoods import Neighborhoods
from voisin._core.points import BadRowError, finite_copy
from voisin._core.sparse import as_sparse
from voisin.index import Index
from voisin.neighbors._graphs import only, owners

_BLANK_DISTANCE = 1.0
_BLOCK_DISTANCES = 2**20  # sorted at a time, at 16 bytes each


class Search(ABC):
    """Finds neighbours among `rows`, nearest first. Callers have checked k and the width of the queries."""

    index: Index | None = None

    def __init__(self, rows: Any, metric: metrics.Metric, threads: int | None) -> None:
        self.rows, self.metric, self.threads = rows, metric, threads

    def __reduce__(self) -> tuple[Any, ...]:
        """Building again is quick, halves the size of a pickle, and ties it to no layout."""
        return type(self), (self.rows, self.metric, self.threads)

    @property
    def cores(self) -> int:
        """How many threads may work on the neighbours that are found."""
        return self.index.threads if self.index else 1

    @abstractmethod
    def nearest(self, queries: Any, k: int) -> tuple[Floats, Ints]: ...

    @abstractmethod
    def within(self, queries: Any, radius: ArrayLike) -> Neighborhoods: ...

    def nearest_others(self, k: int) -> tuple[Floats, Ints]:
        distances, ids = self.nearest(self.rows, k + 1)
        kept = ids != np.arange(len(ids))[:, None]
        kept &= kept.cumsum(axis=1) <= k
        return distances[kept].reshape(-1, k), ids[kept].reshape(-1, k)

    def others_within(self, radius: ArrayLike) -> Neighborhoods:
        found = self.within(self.rows, radius)
        return only(found, found.ids != owners(found.offsets))


def search_for(rows: Any, metric: metrics.Metric, threads: int | None = None) -> Search:
    if isinstance(metric, metrics.Cosine | metrics.Correlation):
        return AngleSearch(rows, metric, threads)
    if isinstance(metric, metrics.Precomputed | metrics.Custom):
        return ListedSearch(rows, metric, threads)
    return IndexSearch(rows, metric, threads)


class IndexSearch(Search):
    index: Index

    def __init__(self, rows: Any, metric: metrics.Metric, threads: int | None) -> None:
        super().__init__(rows, metric, threads)
        self.index = Index(rows, metric, threads=threads)

    def nearest(self, queries: Any, k: int) -> tuple[Floats, Ints]:
        return self.index.query(queries, k)

    def within(self, queries: Any, radius: ArrayLike) -> Neighborhoods:
        return self.index.query_radius(queries, radius)

    def nearest_others(self, k: int) -> tuple[Floats, Ints]:
        return self.index.query_self(k)


class AngleSearch(Search):
    """Cosine and correlation, where a *blank* row has no direction: it is all zeros, or constant.

    An index refuses such rows. Here they lie at distance 1 from everything, as an empty document should.
    """

    def __init__(self, rows: Any, metric: metrics.Metric, threads: int | None) -> None:
        super().__init__(rows, metric, threads)
        blank = self._find_blanks(rows, "rows")
        self._blank_ids, self._indexed_ids = np.flatnonzero(blank), np.flatnonzero(~blank)
        self.index = None if blank.all() else Index(rows[~blank] if blank.any() else rows, metric, threads=threads)

    def nearest(self, queries: Any, k: int) -> tuple[Floats, Ints]:
        blank = self._find_blanks(queries, "queries")
        if self.index and not blank.any() and not len(self._blank_ids):
            return self.index.query(queries, k)
        distances, ids = np.full((len(blank), k), _BLANK_DISTANCE), np.tile(np.arange(k), (len(blank), 1))
        if self.index and not blank.all():
            near, places = self.index.query(queries[~blank], min(k, len(self.index)))
            spare = np.tile(self._blank_ids[:k], (len(near), 1))
            near = np.hstack([near, np.full(spare.shape, _BLANK_DISTANCE)])
            near_ids = np.hstack([self._indexed_ids[places], spare])
            order = np.lexsort((near_ids, near))[:, :k]
            distances[~blank], ids[~blank] = np.take_along_axis(near, order, 1), np.take_along_axis(near_ids, order, 1)
        return distances, ids

    def within(self, queries: Any, radius: ArrayLike) -> Neighborhoods:
        blank = self._find_blanks(queries, "queries")
        if self.index and not blank.any() and not len(self._blank_ids):
            return self.index.query_radius(queries, radius)
        radii = _as_radii(radius, len(blank))
        reaches = radii >= _BLANK_DISTANCE
        parts = [
            _blank_pairs(np.flatnonzero(reaches), self._blank_ids),
            _blank_pairs(np.flatnonzero(reaches & blank), self._indexed_ids),
        ]
        if self.index and not blank.all():
            found = self.index.query_radius(queries[~blank], radii[~blank])
            parts.append((self._indexed_ids[found.ids], found.distances, np.flatnonzero(~blank)[owners(found.offsets)]))
        ids, distances, numbers = (np.concatenate(part) for part in zip(*parts, strict=True))
        order = np.lexsort((ids, distances, numbers))
        return Neighborhoods(np.searchsorted(numbers[order], np.arange(len(blank) + 1)), ids[order], distances[order])

    def _find_blanks(self, matrix: Any, name: str) -> Array:
        blank = self._is_blank(matrix)
        if blank.any():  # the index would count the rows without them, and so misname a bad one
            try:
                as_sparse(matrix, name) if sparse.issparse(matrix) else finite_copy(matrix, matrix.dtype, threads=1)
            except BadRowError as error:
                raise error.located(name) from None
        return blank

    def _is_blank(self, matrix: Any) -> Array:
        if sparse.issparse(matrix):
            stored_zeros = np.searchsorted(np.flatnonzero(matrix.data == 0), matrix.indptr)
            return np.asarray(np.diff(matrix.indptr - stored_zeros) == 0)
        level = matrix[:, 0] if isinstance(self.metric, metrics.Correlation) else np.zeros(len(matrix))
        blank: Array = (matrix[:, -1] == level) & np.isfinite(level)  # this spares most rows a reading
        blank[blank] = (matrix[blank] == level[blank, None]).all(axis=1)
        return blank


def _blank_pairs(numbers: Ints, ids: Ints) -> tuple[Ints, Floats, Ints]:
    """The ids, distances and query numbers of every pairing of these queries and rows."""
    return np.tile(ids, len(numbers)), np.full(len(numbers) * len(ids), _BLANK_DISTANCE), np.repeat(numbers, len(ids))


class ListedSearch(Search):
    """Distances that the queries list themselves, or that a user's function gives.

    An index would copy the whole table of distances, and takes no graph, and no function of sparse rows or with
    negative values.
    """

    def nearest(self, queries: Any, k: int) -> tuple[Floats, Ints]:
        if not self._is_graph(queries):
            found = self._select(queries, lambda block, _: np.partition(block, k - 1, axis=1)[:, k - 1], most=k)
            return found.distances.reshape(-1, k), found.ids.reshape(-1, k)
        sizes = np.diff(queries.indptr)
        if sizes.min() < k:
            raise ValueError(
                f"{k} neighbors per samples are required, but some samples have only {sizes.min()} in the graph, "
                f"among them row {sizes.argmin()}: ask for fewer, or build the graph with more."
            )
        places = queries.indptr[:-1, None] + np.arange(k)
        return queries.data[places].astype(np.float64), queries.indices[places].astype(np.int64)

    def within(self, queries: Any, radius: ArrayLike) -> Neighborhoods:
        radii = _as_radii(radius, queries.shape[0])
        if not self._is_graph(queries):
            return self._select(queries, lambda _, span: radii[span], most=self.rows.shape[0])
        listed = _neighborhoods(queries)
        return only(listed, listed.distances <= radii[owners(listed.offsets)])

    def _is_graph(self, queries: Any) -> bool:
        return sparse.issparse(queries) and isinstance(self.metric, metrics.Precomputed)

    def _select(self, queries: Any, limits: Callable[[Floats, slice], Floats], most: int) -> Neighborhoods:
        """For each query, the `most` nearest of the rows within its limit."""
        step, parts = max(1, _BLOCK_DISTANCES // self.rows.shape[0]), []
        for start in range(0, queries.shape[0], step):
            span = slice(start, start + step)
            block = self._distances(queries[span])
            numbers, ids = np.divmod(np.flatnonzero(block <= limits(block, span)[:, None]), block.shape[1])
            distances, sizes = block[numbers, ids], np.bincount(numbers, minlength=len(block))
            ranks = np.arange(len(ids)) - (sizes.cumsum() - sizes)[numbers]
            order = np.lexsort((distances, numbers))[ranks < most]
            parts.append((sizes.clip(max=most), ids[order], distances[order]))
        sizes, ids, distances = (np.concatenate(part) for part in zip(*parts, strict=True))
        return Neighborhoods(np.append(0, sizes.cumsum()), ids, distances.astype(np.float64))

    def _distances(self, queries: Any) -> Floats:
        if not isinstance(self.metric, metrics.Custom):
            return np.asarray(queries)
        function, rows = self.metric.function, _single(self.rows)
        distances = np.array(
            [np.array([function(query, row) for row in rows], np.float64) for query in _single(queries)]
        )
        if np.isnan(distances).any():
            raise ValueError(
                f"metric returned NaN for row {np.argwhere(np.isnan(distances))[0, 1]} of the fitted rows."
            )
        return distances.reshape(-1, len(rows))


def _single(matrix: Any) -> list[Any]:
    """Each row as a function takes it: a sparse matrix of one row, or a vector of floats of its own."""
    if sparse.issparse(matrix):
        return [matrix[[row]] for row in range(matrix.shape[0])]
    return list(matrix.astype(np.float64))


def _neighborhoods(graph: Any) -> Neighborhoods:
    return Neighborhoods(graph.indptr.astype(np.int64), graph.indices.astype(np.int64), graph.data.astype(np.float64))


def _as_radii(radius: ArrayLike, count: int) -> Floats:
    radii = np.asarray(radius, np.float64)
    if radii.shape not in ((), (count,)) or not (radii >= 0).all():
        raise ValueError(f"radius must be a number from 0 up, or one for each of the {count} queries, not {radius!r}.")
    return np.broadcast_to(radii, count)
