"""Scikit-learn's ways to name a distance, translated into `voisin.metrics`."""

import functools
import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any

from sklearn import neighbors
from sklearn.metrics import DistanceMetric

from voisin import metrics
from voisin._core.arrays import Floats

VALID_METRICS: dict[str, list[str]] = {name: list(valid) for name, valid in neighbors.VALID_METRICS.items()}
"""The metric names that each `algorithm` accepts. They are scikit-learn's, so that the same settings are valid."""

VALID_METRICS_SPARSE: dict[str, Any] = {name: valid.copy() for name, valid in neighbors.VALID_METRICS_SPARSE.items()}
"""Those of them that it accepts for sparse rows."""

_ROUNDING = 1e-6  # a few units in the last place of a float32 near 1

_SYNONYMS = {
    "cityblock": "manhattan",
    "infinity": "chebyshev",
    "l1": "manhattan",
    "l2": "euclidean",
    "p": "minkowski",
    "sokalmichener": "rogerstanimoto",  # scikit-learn computes the second under both names
}

# The parameters of these functions are the `metric_params` of each metric. The others take none.
_MAKERS: dict[str, Callable[..., metrics.Metric]] = {
    "haversine": lambda: metrics.Haversine(radius=1, degrees=False),
    "mahalanobis": lambda V=None, VI=None: metrics.Mahalanobis(covariance=V if VI is None else None, precision=VI),
    "minkowski": lambda p=2, w=None: metrics.Minkowski(p, weights=w),
    "seuclidean": lambda V=None: metrics.StandardizedEuclidean(variances=V),
}


def effective_metric(
    metric: Any, p: float | None, metric_params: Mapping[str, Any] | None
) -> tuple[Any, dict[str, Any]]:
    """An estimator's `effective_metric_` and `effective_metric_params_`."""
    params = dict(metric_params or {})
    if metric != "minkowski":
        return metric, params
    p, w = params.pop("p", 2 if p is None else p), params.pop("w", None)
    if w is None and (name := {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}.get(p)):
        return name, params
    return metric, {**params, "p": p, "w": w}


def translate(metric: Any, params: Mapping[str, Any]) -> metrics.Metric:
    """The metric that a name, a function or a `DistanceMetric` stands for, given its `metric_params`."""
    if isinstance(metric, DistanceMetric):
        return translate(*_describe(metric))
    if metric == "pyfunc":
        if not callable(params.get("func")):
            raise ValueError("metric='pyfunc' needs a function under 'func' in its parameters.")
        return translate(params["func"], {name: value for name, value in params.items() if name != "func"})
    if callable(metric):
        return metrics.Custom(functools.partial(metric, **params) if params else metric)
    name = _SYNONYMS.get(metric, metric)
    make = _MAKERS.get(name, lambda: metrics.resolve(name))
    if params and (unknown := params.keys() - inspect.signature(make).parameters.keys()):
        raise ValueError(f"metric={metric!r} takes no parameter {min(unknown)!r}.")
    return make(**params)


def without_rounding_below_zero(function: Callable[..., float], query: Floats, row: Floats) -> float:
    """An index refuses a negative distance, and a formula such as `1 - cos` can round to one."""
    distance = function(query, row)
    return 0.0 if -_ROUNDING < distance < 0 else distance


def _describe(metric: DistanceMetric) -> tuple[Any, dict[str, Any]]:
    """A `DistanceMetric` shows its kind only in the name of its class, and its parameters only to pickle."""
    name = type(metric).__name__.partition("Distance")[0].lower()
    p, vector, matrix, *function = metric.__getstate__()
    if function:
        return function[0], function[1]
    params = {
        "mahalanobis": {"VI": matrix},
        "minkowski": {"p": p, "w": vector if len(vector) else None},
        "seuclidean": {"V": vector},
    }
    return name, params.get(name, {})
