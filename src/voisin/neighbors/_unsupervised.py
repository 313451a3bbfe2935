"""Neighbours without targets: `NearestNeighbors`, the graph transformers and the graph functions."""

from dataclasses import dataclass
from typing import Any, Self

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from voisin.neighbors._base import KNeighborsMixin, NeighborsBase, RadiusNeighborsMixin
from voisin.neighbors._graphs import Graph
from voisin.neighbors._validation import check_fitted, check_parameters, checked_fit


class _Unsupervised(NeighborsBase):
    @checked_fit
    def fit(self, X: Any, y: Any = None) -> Self:
        """Index the rows of `X`: an array-like, a sparse matrix, or with `metric="precomputed"` their distances."""
        self._fit(X)
        return self


@dataclass(eq=False, repr=False, kw_only=True)
class NearestNeighbors(KNeighborsMixin, RadiusNeighborsMixin, _Unsupervised):
    """Finds the k nearest rows, or those within a radius.

    Parameters
    ----------
    n_neighbors : int
    radius : float
    algorithm : {"auto", "ball_tree", "kd_tree", "brute"}
    leaf_size : int
        Both are checked, and change nothing: all methods give the same answer, so the fastest is taken.
    metric : str, callable or sklearn.metrics.DistanceMetric
        A name in `VALID_METRICS`, or a function of two rows. With "precomputed", `X` holds distances to the
        fitted rows: all of them in an array, or the nearest few in a sparse graph.
    p : float
        The power of the "minkowski" metric.
    metric_params : dict, optional
        `w` for "minkowski", `V` for "seuclidean", `V` or `VI` for "mahalanobis", or a function's keywords.
    n_jobs : int, optional
        The number of threads, by default one for each core. Results do not depend on it.

    Attributes
    ----------
    effective_metric_ : str or callable
    effective_metric_params_ : dict
    n_samples_fit_, n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if `X` had column names.

    Examples
    --------
    >>> NearestNeighbors(n_neighbors=2).fit([[0, 0], [3, 4], [9, 9]]).kneighbors([[0, 0]])
    (array([[0., 5.]]), array([[0, 1]]))
    """

    n_neighbors: int | None = 5
    radius: float | None = 1.0
    algorithm: str = "auto"
    leaf_size: int = 30
    metric: Any = "minkowski"
    p: float | None = 2
    metric_params: dict[str, Any] | None = None
    n_jobs: int | None = None


class _Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _Unsupervised):  # type: ignore[misc]
    @property
    def _n_features_out(self) -> int:
        return self.n_samples_fit_


@dataclass(eq=False, repr=False, kw_only=True)
class KNeighborsTransformer(KNeighborsMixin, _Transformer):
    """Turns rows into the sparse graph of their k nearest fitted rows, for a step with `metric="precomputed"`.

    Parameters
    ----------
    mode : {"distance", "connectivity"}
        Whether the graph holds distances or ones. With distances each row gets one neighbour more, since a
        fitted row is its own nearest.
    n_neighbors, algorithm, leaf_size, metric, p, metric_params, n_jobs
        As for `NearestNeighbors`, whose attributes it has too.

    Examples
    --------
    >>> KNeighborsTransformer(n_neighbors=1).fit_transform([[0], [1], [5]]).toarray()
    array([[0., 1., 0.],
           [1., 0., 0.],
           [0., 4., 0.]])
    """

    mode: str = "distance"
    n_neighbors: int = 5
    algorithm: str = "auto"
    leaf_size: int = 30
    metric: Any = "minkowski"
    p: float | None = 2
    metric_params: dict[str, Any] | None = None
    n_jobs: int | None = None

    def transform(self, X: Any) -> Graph:
        """A CSR matrix of shape (n_queries, n_samples_fit_)."""
        return self.kneighbors_graph(X, self.n_neighbors + (self.mode == "distance"), self.mode)


@dataclass(eq=False, repr=False, kw_only=True)
class RadiusNeighborsTransformer(RadiusNeighborsMixin, _Transformer):
    """Turns rows into the sparse graph of the fitted rows within a radius, for a step with `metric="precomputed"`.

    Parameters
    ----------
    mode : {"distance", "connectivity"}
        Whether the graph holds distances or ones.
    radius, algorithm, leaf_size, metric, p, metric_params, n_jobs
        As for `NearestNeighbors`, whose attributes it has too.

    Examples
    --------
    >>> RadiusNeighborsTransformer(radius=2).fit([[0], [1], [5]]).transform([[3]]).toarray()
    array([[0., 2., 2.]])
    """

    mode: str = "distance"
    radius: float = 1.0
    algorithm: str = "auto"
    leaf_size: int = 30
    metric: Any = "minkowski"
    p: float | None = 2
    metric_params: dict[str, Any] | None = None
    n_jobs: int | None = None

    def transform(self, X: Any) -> Graph:
        """A CSR matrix of shape (n_queries, n_samples_fit_)."""
        return self.radius_neighbors_graph(X, mode=self.mode)


def kneighbors_graph(
    X: Any,
    n_neighbors: int,
    *,
    mode: str = "connectivity",
    metric: Any = "minkowski",
    p: float | None = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
) -> Graph:
    """The sparse graph that joins each row to its k nearest.

    Parameters
    ----------
    X : array-like, sparse matrix, or an estimator fitted with the same metric
    mode : {"connectivity", "distance"}
        Whether the graph holds ones or distances.
    include_self : bool or "auto"
        Whether a row may be its own neighbour. "auto" allows it for "connectivity".
    n_neighbors, metric, p, metric_params, n_jobs
        As for `NearestNeighbors`.

    Examples
    --------
    >>> kneighbors_graph([[0], [1], [5]], 1).indices
    array([1, 0, 1], dtype=int32)
    """
    check_parameters("kneighbors_graph", n_neighbors=n_neighbors, mode=mode, include_self=include_self)
    model = _fitted(X, n_jobs, metric=metric, p=p, metric_params=metric_params)
    return model.kneighbors_graph(_own_rows(model, include_self, mode), n_neighbors, mode)


def radius_neighbors_graph(
    X: Any,
    radius: float,
    *,
    mode: str = "connectivity",
    metric: Any = "minkowski",
    p: float | None = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
) -> Graph:
    """The sparse graph that joins each row to those within `radius`. The rest is as for `kneighbors_graph`.

    Examples
    --------
    >>> radius_neighbors_graph([[0], [1], [5]], 2).toarray()
    array([[0., 1., 0.],
           [1., 0., 0.],
           [0., 0., 0.]])
    """
    check_parameters("radius_neighbors_graph", radius=radius, mode=mode, include_self=include_self)
    model = _fitted(X, n_jobs, metric=metric, p=p, metric_params=metric_params)
    return model.radius_neighbors_graph(_own_rows(model, include_self, mode), radius, mode)


def _fitted(X: Any, n_jobs: int | None, **distance: Any) -> NearestNeighbors:
    """An estimator of our own, which knows no column names, so that it takes its own rows as queries."""
    if isinstance(X, NeighborsBase):
        check_fitted(X)
        for name, value in distance.items():
            if value is not getattr(X, name) and value != getattr(X, name):
                raise ValueError(f"{name} is {value!r}, but X was fitted with {name}={getattr(X, name)!r}.")
    model = NearestNeighbors(n_jobs=n_jobs, **distance).fit(X)
    if hasattr(model, "feature_names_in_"):
        del model.feature_names_in_
    return model


def _own_rows(model: NeighborsBase, include_self: bool | str, mode: str) -> Any:
    return model._fit_X if (mode == "connectivity" if include_self == "auto" else include_self) else None
