"""Regression by the weighted mean of the neighbours' targets."""

import warnings
from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from voisin._core.arrays import Array
from voisin.neighbors._base import KNeighborsMixin, NeighborsBase, RadiusNeighborsMixin
from voisin.neighbors._validation import checked_fit
from voisin.neighbors._voting import Poll, poll_nearest, poll_within
from voisin.rules import Mean, Voters


class _Regressor(RegressorMixin, NeighborsBase):  # type: ignore[misc]
    @checked_fit
    def fit(self, X: Any, y: Any) -> Self:
        """Index the rows of `X`. `y` holds a number for each, or a column of numbers for each output."""
        targets = self._fit_with_targets(X, y)
        self._output_shape = targets.shape[1:]
        self._output_dtype = np.float32 if targets.dtype == np.float32 else np.float64
        self._means = [Mean(column.astype(np.float64), None) for column in targets.reshape(len(targets), -1).T]
        return self

    def predict(self, X: Any) -> Array:
        """The target of each row of `X`, or if it is None, of each fitted row by the others."""
        poll = self._poll(X)
        targets = np.empty((poll.size, len(self._means)), self._output_dtype)

        def decide(queries: Array | slice, voters: Voters) -> None:
            for output, mean in enumerate(self._means):
                targets[queries, output] = mean.predict(voters)

        poll.take(decide)
        if len(poll.lonely):
            targets[poll.lonely] = np.nan
            warnings.warn(
                "One or more samples have no neighbors within specified radius; predicting NaN.", stacklevel=2
            )
        return targets.reshape(poll.size, *self._output_shape)

    @abstractmethod
    def _poll(self, X: Any) -> Poll: ...


@dataclass(eq=False, repr=False)
class KNeighborsRegressor(KNeighborsMixin, _Regressor):
    """Predicts the mean target of the k nearest rows.

    Parameters
    ----------
    weights : {"uniform", "distance"} or callable
        Equal weights, weights of 1/d, or a function from an array of distances to one of weights.
    n_neighbors, algorithm, leaf_size, p, metric, metric_params, n_jobs
        As for `NearestNeighbors`, whose attributes it has too.

    Examples
    --------
    >>> KNeighborsRegressor(n_neighbors=2).fit([[0], [2], [9]], [4, 7, 50]).predict([[1]])
    array([5.5])
    """

    n_neighbors: int = 5
    _: KW_ONLY
    weights: Any = "uniform"
    algorithm: str = "auto"
    leaf_size: int = 30
    p: float | None = 2
    metric: Any = "minkowski"
    metric_params: dict[str, Any] | None = None
    n_jobs: int | None = None

    _poll = poll_nearest


@dataclass(eq=False, repr=False)
class RadiusNeighborsRegressor(RadiusNeighborsMixin, _Regressor):
    """Predicts the mean target of the rows within a radius, and NaN, with a warning, if there are none.

    Parameters
    ----------
    weights : {"uniform", "distance"} or callable
        As for `KNeighborsRegressor`, but a function is given an array of arrays.
    radius, algorithm, leaf_size, p, metric, metric_params, n_jobs
        As for `NearestNeighbors`, whose attributes it has too.

    Examples
    --------
    >>> RadiusNeighborsRegressor(radius=7).fit([[0], [2], [9]], [3, 7, 50]).predict([[1], [2]])
    array([ 5., 20.])
    """

    radius: float = 1.0
    _: KW_ONLY
    weights: Any = "uniform"
    algorithm: str = "auto"
    leaf_size: int = 30
    p: float | None = 2
    metric: Any = "minkowski"
    metric_params: dict[str, Any] | None = None
    n_jobs: int | None = None

    _poll = poll_within
