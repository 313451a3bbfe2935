"""What each parameter may be, whichever class or function takes it, and the checks around `fit` and a query."""

import dataclasses
import functools
import math
import os
from collections.abc import Callable, Collection
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from scipy.sparse import issparse
from sklearn.metrics import DistanceMetric
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from voisin._core.arrays import Floats
from voisin._core.density import Shape
from voisin._jit.pool import available_threads
from voisin.neighbors._metrics import VALID_METRICS

Fit = TypeVar("Fit", bound=Callable[..., Any])


class InvalidParameterError(ValueError, TypeError):
    """Caught as either, like the one that scikit-learn raises."""


class Rule(NamedTuple):
    words: str
    allows: Callable[[Any], bool]

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(f"{self.words}, or {other.words}", lambda value: self.allows(value) or other.allows(value))


def one_of(names: Collection[str]) -> Rule:
    return Rule(f"one of {sorted(names)}", lambda value: isinstance(value, str) and value in names)


def _instance(words: str, *kinds: type) -> Rule:
    return Rule(words, lambda value: isinstance(value, kinds))


def _number(words: str, allows: Callable[[Any], bool], kind: type = Real) -> Rule:
    return Rule(words, lambda value: isinstance(value, kind) and allows(value))


_NONE = Rule("None", lambda value: value is None)
_FLAG = _instance("True or False", bool, np.bool_)
COUNT = _number("a whole number from 1 up", lambda value: value >= 1, Integral)
_TOLERANCE = _number("a finite number from 0 up", lambda value: 0 <= value < math.inf)
FUNCTION = Rule("a function", callable)
LENGTH = _number("a finite number above 0", lambda value: 0 < value < math.inf)

_RULES = {
    "add_indicator": _FLAG,
    "algorithm": one_of({"auto", *VALID_METRICS}),
    "atol": _TOLERANCE,
    "bandwidth": LENGTH | one_of({"scott", "silverman"}),
    "breadth_first": _FLAG,
    "contamination": _number("a number above 0 and at most 0.5", lambda value: 0 < value <= 0.5) | one_of({"auto"}),
    "copy": _FLAG,
    "graph": Rule("a sparse matrix", issparse),
    "include_self": _FLAG | one_of({"auto"}),
    "keep_empty_features": _FLAG,
    "kernel": one_of([shape.name.lower() for shape in Shape]),
    "leaf_size": COUNT,
    "metric": one_of(set().union(*VALID_METRICS.values())) | FUNCTION | _instance("a DistanceMetric", DistanceMetric),
    "metric_params": _instance("a dict", dict) | _NONE,
    "missing_values": Rule("a single value", lambda value: np.ndim(value) == 0 and not isinstance(value, str)),
    "mode": one_of({"connectivity", "distance"}),
    "n_jobs": _number("a whole number other than 0", lambda value: value != 0, Integral) | _NONE,
    "n_neighbors": COUNT | _NONE,
    "novelty": _FLAG,
    "outlier_label": Rule("any label", lambda _: True),
    "p": _number("a number above 0", lambda value: value > 0) | _NONE,
    "radius": _number("a number from 0 up", lambda value: value >= 0) | _NONE,
    "rtol": _TOLERANCE,
    "warn_when_not_sorted": _FLAG,
    "weights": one_of({"uniform", "distance"}) | FUNCTION | _NONE,
}


def check_parameter(owner: str, name: str, value: object, rule: Rule | None = None) -> None:
    rule = rule or _RULES[name]
    if not rule.allows(value):
        raise InvalidParameterError(f"The {name!r} parameter of {owner} must be {rule.words}. Got {value!r} instead.")


def check_parameters(owner: str, **values: object) -> None:
    for name, value in values.items():
        check_parameter(owner, name, value)


def checked_fit(fit: Fit) -> Fit:
    """Check an estimator's parameters before `fit`, and leave it as it was if `fit` fails."""

    @functools.wraps(fit)
    def wrapper(self: Any, *arguments: Any, **keywords: Any) -> Any:
        for field in dataclasses.fields(self):
            if field.name in _RULES:  # a subclass may have added its own
                check_parameter(type(self).__name__, field.name, getattr(self, field.name), field.metadata.get("rule"))
        before = vars(self).copy()
        try:
            return fit(self, *arguments, **keywords)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(Fit, wrapper)


def check_fitted(estimator: Any) -> None:
    """`check_is_fitted`, without its cost on an estimator that is."""
    if not hasattr(estimator, "n_features_in_"):
        check_is_fitted(estimator)


def as_queries(estimator: Any, X: Any, accept_sparse: str | bool = "csr") -> Any:
    """`X` as a matrix with the columns seen by `fit`. The search checks that its values are finite.

    `validate_data` takes longer than a search for one row, so it sees only what is not plainly in order.
    """
    names = getattr(estimator, "feature_names_in_", None)
    if type(X) is np.ndarray if names is None else list(getattr(X, "columns", ())) == names.tolist():
        matrix = np.asarray(X)
        if matrix.dtype.kind in "biuf" and matrix.shape[1:] == (estimator.n_features_in_,) and len(matrix):
            return matrix
    return validate_data(estimator, X, reset=False, accept_sparse=accept_sparse, ensure_all_finite=False)


def as_sample_weights(sample_weight: Any, count: int) -> Floats:
    if isinstance(sample_weight, Real):
        sample_weight = np.full(count, sample_weight)
    weights: Floats = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, ensure_non_negative=True, input_name="sample_weight"
    )
    if weights.shape != (count,):
        raise ValueError(f"sample_weight has shape {weights.shape}, and must have one weight for each of {count} rows.")
    if not weights.any():
        raise ValueError("sample_weight is zero for every row: at least one weight must be non-zero.")
    return weights


def threads_for(n_jobs: int | None) -> int | None:
    """None stands for every core. Joblib's workers set OMP_NUM_THREADS to their share of them."""
    if n_jobs is None:
        share = os.environ.get("OMP_NUM_THREADS", "")
        return max(1, int(share)) if share.isdecimal() else None
    if n_jobs == -1:
        return None
    return n_jobs if n_jobs > 0 else max(1, available_threads() + 1 + n_jobs)
