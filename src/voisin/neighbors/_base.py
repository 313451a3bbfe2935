"""What the estimators share: fitting a search, and the two kinds of query.

Some messages open with scikit-learn's words, because programs match on them.
"""

import warnings
from numbers import Integral
from typing import Any

from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, MultiOutputMixin
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import check_array, validate_data

from voisin._core.arrays import Array, Floats, Ints
from voisin._core.neighborhoods import Neighborhoods
from voisin.neighbors._graphs import Graph, as_graph, check_mode, check_precomputed, flatten, split_neighbors
from voisin.neighbors._metrics import VALID_METRICS, VALID_METRICS_SPARSE, effective_metric, translate
from voisin.neighbors._search import Search, search_for
from voisin.neighbors._trees import Tree
from voisin.neighbors._validation import as_queries, check_fitted, threads_for

_TREES = ("kd_tree", "ball_tree")


class NeighborsBase(MultiOutputMixin, BaseEstimator):  # type: ignore[misc]
    """An estimator around a search. Subclasses are dataclasses, whose fields are their parameters."""

    algorithm: str
    metric: Any
    p: float | None
    metric_params: dict[str, Any] | None
    n_jobs: int | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.allow_nan = self.metric == "nan_euclidean"
        return tags

    @property
    def _fit_X(self) -> Any:
        """The fitted rows, under the name by which other libraries read them."""
        return self._search.rows

    @property
    def _fit_method(self) -> str:
        """The planner's choice, in scikit-learn's terms."""
        index = self._search.index
        return "kd_tree" if index and index.plan.method == "kdtree" else "brute"

    def _fit(self, X: Any) -> None:
        """Build the search, or share that of a tree or a fitted estimator."""
        self.effective_metric_, self.effective_metric_params_ = effective_metric(
            self.metric, self.p, self.metric_params
        )
        if isinstance(X, NeighborsBase | Tree):
            if isinstance(X, NeighborsBase):
                check_fitted(X)
            self._search: Search = X._search
            validate_data(self, self._search.rows, skip_check_array=True)
        else:
            rows = self._as_rows(X)
            self._check_settings(rows)
            metric = translate(self.effective_metric_, self.effective_metric_params_)
            self._search = search_for(rows, metric, threads_for(self.n_jobs))
        self.n_samples_fit_: int = self._search.rows.shape[0]

    def _fit_with_targets(self, X: Any, y: Any) -> Array:
        """Build the search, and return the targets with one column for each output, or none for one."""
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        self._fit(X)
        targets: Array = check_array(y, ensure_2d=False, dtype=None, input_name="y", estimator=self)
        check_consistent_length(self._search.rows, targets)
        return targets

    def _as_rows(self, X: Any) -> Any:
        if self.metric != "precomputed":
            return validate_data(self, X, accept_sparse="csr", ensure_all_finite=False)
        distances = check_precomputed(X)
        validate_data(self, X, skip_check_array=True)
        return distances

    def _as_queries(self, X: Any) -> Any:
        if self.metric == "precomputed":
            distances = check_precomputed(X)
            if distances.shape[1] != self.n_samples_fit_:
                raise ValueError(
                    f"X has {distances.shape[1]} features, but {type(self).__name__} is expecting "
                    f"{self.n_samples_fit_} features as input: the distance to each fitted row."
                )
            return distances
        queries = as_queries(self, X)
        if self.algorithm in _TREES and issparse(queries) and not issparse(self._search.rows):
            raise ValueError(f"algorithm={self.algorithm!r} takes no sparse queries: use algorithm='auto'.")
        return queries

    def _check_settings(self, rows: Any) -> None:
        """Refuse what scikit-learn refuses, so that a program that runs here runs there too."""
        metric, params = self.effective_metric_, self.effective_metric_params_
        if (
            self.algorithm != "auto"
            and isinstance(self.metric, str)
            and self.metric not in VALID_METRICS[self.algorithm]
        ):
            raise ValueError(
                f"Metric {self.metric!r} not valid for algorithm={self.algorithm!r}: use algorithm='auto'."
            )
        if self.algorithm == "kd_tree" and (callable(metric) or params.get("w") is not None):
            raise ValueError(
                "algorithm='kd_tree' takes neither a function nor weights as a metric: use algorithm='auto'."
            )
        if self.p is not None and "p" in (self.metric_params or {}):
            warnings.warn(
                "metric_params has a p, which takes the place of the parameter p.", SyntaxWarning, stacklevel=5
            )
        if metric == "precomputed" and rows.shape[0] != rows.shape[1]:
            raise ValueError(f"Precomputed matrix must be square, and X has shape {rows.shape}.")
        if issparse(rows):
            if isinstance(metric, str) and metric not in VALID_METRICS_SPARSE["brute"]:
                valid = sorted(VALID_METRICS_SPARSE["brute"])
                raise ValueError(f"Metric {metric!r} not valid for sparse input. Choose from {valid}, or a function.")
        elif metric == "minkowski" and params["p"] < 1:
            if self.algorithm in _TREES:
                raise ValueError(
                    f'algorithm="{self.algorithm}" does not support 0 < p < 1 for the Minkowski metric. '
                    'To resolve this problem either set p >= 1 or algorithm="brute".'
                )
            warnings.warn(
                "Mind that for 0 < p < 1, Minkowski metrics are not distance metrics. "
                "Continuing the execution with `algorithm='brute'`.",
                stacklevel=5,
            )


class KNeighborsMixin(NeighborsBase):
    n_neighbors: Any

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """The nearest fitted rows to each row of `X`, by distance and then by row number.

        Parameters
        ----------
        X : array-like or sparse matrix, shape (n_queries, n_features), optional
            By default the fitted rows, each of which is then left out of its own answer.
        n_neighbors : int, optional
            By default the estimator's.
        return_distance : bool

        Returns
        -------
        distances : ndarray of float64, shape (n_queries, n_neighbors)
            Only if `return_distance`.
        ids : ndarray of int64, shape (n_queries, n_neighbors)
        """
        distances, ids = self._nearest(X, n_neighbors)
        return (distances, ids) if return_distance else ids

    def kneighbors_graph(self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity") -> Graph:
        """`kneighbors` as a CSR matrix of shape (n_queries, n_samples_fit_): ones, or distances."""
        check_mode(mode)
        return as_graph(flatten(*self.kneighbors(X, n_neighbors)), self.n_samples_fit_, mode)

    def _nearest(self, X: Any, k: int | None) -> tuple[Floats, Ints]:
        check_fitted(self)
        k = self.n_neighbors if k is None else k
        if not isinstance(k, int | Integral):
            raise TypeError(f"n_neighbors does not take {type(k)} value: it must be a whole number.")
        if k < 1:
            raise ValueError(f"Expected n_neighbors > 0. Got {k}")
        queries = self._search.rows if X is None else self._as_queries(X)
        if k + (X is None) > self.n_samples_fit_:
            raise ValueError(
                f"Expected n_neighbors {'<' if X is None else '<='} n_samples_fit, but n_neighbors = {k}, "
                f"n_samples_fit = {self.n_samples_fit_}, n_samples = {queries.shape[0]}"
            )
        return self._search.nearest_others(int(k)) if X is None else self._search.nearest(queries, int(k))


class RadiusNeighborsMixin(NeighborsBase):
    radius: Any

    def radius_neighbors(
        self, X: Any = None, radius: ArrayLike | None = None, return_distance: bool = True, sort_results: bool = False
    ) -> Any:
        """The fitted rows at a distance of `radius` or less from each row of `X`.

        Parameters
        ----------
        X : array-like or sparse matrix, shape (n_queries, n_features), optional
            By default the fitted rows, each of which is then left out of its own answer.
        radius : float or array-like of shape (n_queries,), optional
            By default the estimator's.
        return_distance : bool
        sort_results : bool
            Whether to list the nearest first. If not, rows are listed by number.

        Returns
        -------
        distances : ndarray of arrays, shape (n_queries,)
            Only if `return_distance`.
        ids : ndarray of arrays, shape (n_queries,)
        """
        if sort_results and not return_distance:
            raise ValueError("return_distance must be True for sort_results to be.")
        answer = split_neighbors(self._within(X, radius), self.n_samples_fit_, sort_results, return_distance)
        return answer if return_distance else answer[0]

    def radius_neighbors_graph(
        self, X: Any = None, radius: ArrayLike | None = None, mode: str = "connectivity", sort_results: bool = False
    ) -> Graph:
        """`radius_neighbors` as a CSR matrix of shape (n_queries, n_samples_fit_): ones, or distances.

        Each row is stored nearest first whatever `sort_results` says, since that costs nothing.
        """
        check_mode(mode)
        return as_graph(self._within(X, radius), self.n_samples_fit_, mode)

    def _within(self, X: Any, radius: ArrayLike | None) -> Neighborhoods:
        check_fitted(self)
        radius = self.radius if radius is None else radius
        return self._search.others_within(radius) if X is None else self._search.within(self._as_queries(X), radius)
