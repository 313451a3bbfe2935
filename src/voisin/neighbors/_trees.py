"""`KDTree` and `BallTree`: scikit-learn's interface to a bare search. Each takes whichever method is fastest."""

import functools
import math
from numbers import Real
from typing import Any, ClassVar, NoReturn

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import DistanceMetric
from sklearn.utils import check_array

from voisin import metrics
from voisin._core.arrays import Array, Floats, Ints
from voisin._core.density import Density, Shape
from voisin.neighbors._graphs import split_neighbors
from voisin.neighbors._metrics import VALID_METRICS, translate, without_rounding_below_zero
from voisin.neighbors._search import IndexSearch
from voisin.neighbors._validation import LENGTH, as_sample_weights, check_parameter, check_parameters, threads_for

_COSINE_TERMS = 12  # the last is below 1e-19 of the first


class Tree:
    valid_metrics: ClassVar[list[str]]

    def __init__(
        self, data: ArrayLike, leaf_size: int = 40, metric: Any = "minkowski", sample_weight: Any = None, **kwargs: Any
    ) -> None:
        check_parameters(type(self).__name__, leaf_size=leaf_size)
        name = "pyfunc" if callable(metric) else metric
        if not isinstance(metric, DistanceMetric) and name not in self.valid_metrics:
            raise ValueError(f"invalid metric for {type(self).__name__}: {metric!r} is not in {self.valid_metrics}.")
        rows, distance = _as_rows(data), translate(metric, kwargs)
        if isinstance(distance, metrics.Custom):
            first = rows[0].astype(np.float64)
            if not isinstance(distance.function(first, first), Real | np.ndarray):
                raise TypeError("Custom distance function must accept two vectors and return a float.")
            distance = metrics.Custom(functools.partial(without_rounding_below_zero, distance.function))
        self.sample_weight = None if sample_weight is None else as_sample_weights(sample_weight, len(rows))
        self.sum_weight = float(len(rows) if self.sample_weight is None else self.sample_weight.sum())
        self._search = IndexSearch(rows, distance, threads_for(None))

    @property
    def data(self) -> Floats:
        """The rows."""
        return np.asarray(self._search.rows, np.float64)

    def query(
        self,
        X: ArrayLike,
        k: int = 1,
        return_distance: bool = True,
        dualtree: bool = False,
        breadth_first: bool = False,
        sort_results: bool = True,
    ) -> Any:
        """The distances, if `return_distance`, and the ids of the `k` nearest rows to each row of `X`.

        They are always nearest first. The last three parameters change nothing.
        """
        distances, ids = self._search.nearest(_as_rows(X), k)
        return (distances, ids) if return_distance else ids

    def query_radius(
        self,
        X: ArrayLike,
        r: ArrayLike,
        return_distance: bool = False,
        count_only: bool = False,
        sort_results: bool = False,
    ) -> Any:
        """The rows at a distance of `r` or less from each row of `X`. `r` is one radius, or one for each.

        Returns
        -------
        ids : ndarray of arrays, shape (n_queries,)
            Ascending, or nearest first if `sort_results`. With `count_only`, how many there are instead.
        distances : ndarray of arrays, shape (n_queries,)
            Only if `return_distance`.
        """
        if count_only and return_distance:
            raise ValueError("count_only and return_distance exclude each other.")
        if sort_results and not return_distance:
            raise ValueError("return_distance must be True for sort_results to be.")
        radii = np.squeeze(r) if np.size(r) == 1 else r
        if count_only:
            return self._search.index.count_radius(_as_rows(X), radii)
        found = self._search.within(_as_rows(X), radii)
        answer = split_neighbors(found, len(self._search.rows), sort_results, return_distance)
        return answer[::-1] if return_distance else answer[0]

    def kernel_density(
        self,
        X: ArrayLike,
        h: float,
        kernel: str = "gaussian",
        atol: float = 0,
        rtol: float = 1e-8,
        breadth_first: bool = True,
        return_log: bool = False,
    ) -> Floats:
        """At each row of `X`, the weighted sum of a kernel of bandwidth `h` and unit volume around each row.

        Distant rows are left out as far as `rtol` allows. `atol` and `breadth_first` change nothing.
        """
        check_parameters("kernel_density", kernel=kernel, atol=atol, rtol=rtol)
        check_parameter("kernel_density", "h", h, LENGTH)
        queries, shape, width = _as_rows(X), Shape[kernel.upper()], self._search.rows.shape[1]
        logs = np.empty(len(queries))
        self._search.index._ask(
            queries, lambda formula, span: Density(formula, shape, float(h), rtol, *self._shares, logs[span])
        )
        logs += math.log(self.sum_weight) - _log_volume(shape, width) - width * math.log(h)
        return logs if return_log else np.exp(logs)

    def two_point_correlation(self, X: ArrayLike, r: ArrayLike, dualtree: bool = False) -> Ints:
        """For each radius in `r`, how many pairs of a row of `X` and a row of the tree are no farther apart."""
        queries, radii = _as_rows(X), np.atleast_1d(r)
        if radii.ndim != 1:
            raise ValueError(f"r must be a number or a 1-D array, but it has shape {radii.shape}.")
        count = self._search.index.count_radius
        return np.array([0 if radius < 0 else count(queries, radius).sum() for radius in radii], np.int64)

    @functools.cached_property
    def _shares(self) -> tuple[Floats, Floats]:
        """Each row's share of the weight, and its logarithm."""
        shares = (
            np.ones(len(self._search.rows)) if self.sample_weight is None else self.sample_weight
        ) / self.sum_weight
        with np.errstate(divide="ignore"):
            return shares, np.log(shares)

    def _refuse_internals(self) -> NoReturn:
        raise NotImplementedError(
            f"voisin's {type(self).__name__} has none of the nodes and counters of scikit-learn's."
        )

    get_arrays = get_tree_stats = get_n_calls = reset_n_calls = _refuse_internals


class KDTree(Tree):
    """Searches rows by a distance of the Minkowski family.

    Parameters
    ----------
    data : array-like, shape (n_samples, n_features)
    leaf_size : int
        It is checked, and changes nothing.
    metric : str or sklearn.metrics.DistanceMetric
        One of `valid_metrics`.
    sample_weight : array-like, shape (n_samples,), optional
        For `kernel_density`.
    **kwargs
        The parameters of the metric, such as `p`.

    Examples
    --------
    >>> KDTree([[0, 0], [3, 4], [9, 9]], metric="manhattan").query([[3, 3]], k=2)
    (array([[1., 6.]]), array([[1, 0]]))
    """

    valid_metrics = VALID_METRICS["kd_tree"]


class BallTree(Tree):
    """A `KDTree` that takes more metrics, and functions of two rows.

    Examples
    --------
    >>> cities = np.radians([[48.86, 2.35], [51.51, -0.13], [40.71, -74.01]])
    >>> BallTree(cities, metric="haversine").query_radius(cities[:1], r=500 / 6371)[0]
    array([0, 1])
    """

    valid_metrics = VALID_METRICS["ball_tree"]


def _as_rows(X: Any) -> Array:
    """The index checks the values, and on a plain array `check_array` would take longer than a small search."""
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf":
        return X
    return np.asarray(check_array(X, ensure_all_finite=False))


def _log_volume(shape: Shape, width: int) -> float:
    """Of a kernel of unit bandwidth: the unit ball's volume, times the integral of `width * u**(width - 1) * K(u)`."""
    ball = width / 2 * math.log(math.pi) - math.lgamma(width / 2 + 1)
    if shape is Shape.GAUSSIAN:
        return width / 2 * math.log(2 * math.pi)
    if shape is Shape.EXPONENTIAL:
        return ball + math.lgamma(width + 1)
    if shape is Shape.COSINE:  # term by term, from the series of the sine of 1 - u
        powers = range(1, 2 * _COSINE_TERMS, 2)
        return ball + math.log(sum((-1) ** (n // 2) * (math.pi / 2) ** n / math.perm(width + n, n) for n in powers))
    return ball + math.log({Shape.TOPHAT: 1, Shape.EPANECHNIKOV: 2 / (width + 2), Shape.LINEAR: 1 / (width + 1)}[shape])
