"""`Classifier` and `Regressor`: scikit-learn's conventions around a `Predictor`."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from voisin._core.arrays import Array, Floats
from voisin.models.predictor import Predictor, Settings, averaging, voting
from voisin.models.targets import read_labels, read_targets
from voisin.models.tuning import Rule, Weights
from voisin.rules import Sites
from voisin.table import Encoder, FeatureWeights, Table, read_like, read_table


class _Model(BaseEstimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_predictor")

    def _store(self, arguments: dict[str, Any]) -> None:
        for name in arguments.keys() - {"self"}:
            setattr(self, name, arguments[name])

    def _fit(self, table: Table, make_rule: Callable[[Sites | None], Rule]) -> None:
        settings = Settings(**{setting.name: getattr(self, setting.name) for setting in fields(Settings)})
        predictor = Predictor(table, Encoder(table, self.scale, self.feature_weights), make_rule, settings)
        # Nothing below can fail, so a fit that fails leaves the model as it was.
        self._predictor: Predictor[Any] = predictor
        self.k_, self.weights_, self.bandwidth_ = predictor.choice
        self.metric_ = predictor.metric
        self.kinds_ = {table.name(j): kind.value for j, kind in enumerate(table.kinds)}
        self.ignored_ = predictor.encoder.ignored
        self.n_features_in_ = len(table.kinds)
        if table.names is not None:
            self.feature_names_in_ = np.array(table.names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _queries(self, rows: Any) -> Table:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return read_like(rows, self._predictor.encoder.layout, type(self).__name__)


class Classifier(ClassifierMixin, _Model):  # type: ignore[misc]
    """Predict a class by the vote of the nearest rows of a raw table.

    "auto" is learnt from the training rows; any other value is obeyed to the letter.

    Parameters
    ----------
    k : int or "auto"
        How many rows vote, up to all of them. "auto" takes the k of least leave-one-out Brier score.
    weights : {"auto", "uniform", "inverse", "inverse_square", "inverse_one_plus", "gaussian"} or callable
        A voter's weight at distance d: 1, 1/d, 1/d², 1/(1+d), exp(-d²/2h²), or a function of an array of
        distances. Under 1/d and 1/d², rows at distance zero vote alone. "auto" is chosen along with k.
    metric : "auto", or a metric of `Index`
        "auto" is Manhattan on scaled tables of up to 500,000 numbers, otherwise Euclidean, as it is on a GPU.
    scale : {"auto", "standard", "minmax", "robust", "rank"} or None
        How numbers and dates are scaled. "auto" standardises them and damps outliers, but leaves wide data
        in one unit, such as pixels or embeddings, as it is.
    feature_weights : "auto", None, array-like or mapping
        A factor for each scaled column; columns that a mapping omits get 1. None gives all columns 1, and
        so does "auto" except that it leaves out identifiers and constants.
    distance_ties : {"share", "first"}
        Rows tied at the k-th distance split the remaining votes, or the earlier rows take them.
    vote_ties : {"nearest", "smallest", "random", "drop_farthest"}
        Among classes with equal votes: that of the nearest voter, the smallest label, a seeded draw, or
        the winner once the farthest voters are dropped.
    bandwidth : float or "auto"
        The h of Gaussian weights.
    threads : int or None
        Threads to search with; None uses every core. Results do not depend on it.
    seed : int
        Seeds the rows that tuning samples from a large table, and the draw among tied classes.
    device : str
        "cpu", or "cuda" or "cuda:1" to search on a GPU. For a given metric, results do not depend on it.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels, in the order of `predict_proba`'s columns.
    k_, weights_, bandwidth_, metric_
        The settings in effect. `bandwidth_` is None unless the weights are Gaussian.
    kinds_ : dict
        "number", "date" or "category" for each column.
    ignored_ : dict
        The columns that were left out, each with the reason.
    n_features_in_, feature_names_in_
        The number of training columns, and their names if they have any.

    Examples
    --------
    >>> from voisin import Classifier
    >>> fruit = [[150, "green"], [170, "red"], [None, "red"], [115, "yellow"], [120, "yellow"]]
    >>> model = Classifier(k=2).fit(fruit, ["apple", "apple", "apple", "banana", "banana"])
    >>> model.predict([[118, "yellow"], [160, None]]).tolist()
    ['banana', 'apple']
    """

    def __init__(
        self,
        k: int | str = "auto",
        weights: Weights = "auto",
        metric: Any = "auto",
        scale: str | None = "auto",
        feature_weights: FeatureWeights = "auto",
        distance_ties: str = "share",
        vote_ties: str = "nearest",
        *,
        bandwidth: float | str = "auto",
        threads: int | None = None,
        seed: int = 0,
        device: str = "cpu",
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from a pandas, polars or Arrow table, an array or a list of rows, and each row's label."""
        table = read_table(X)
        classes, labels = read_labels(y, len(table))
        self._fit(table, voting(labels, self.vote_ties, self.seed))
        self.classes_ = classes
        return self

    def predict(self, X: Any) -> Array:
        """The label that wins each row's vote. Columns match by name, if both tables have names."""
        table = self._queries(X)
        return self.classes_[self._predictor.predict(table)]

    def predict_proba(self, X: Any) -> Floats:
        """Each class's share of the vote, in the order of `classes_`."""
        table = self._queries(X)
        shares = np.empty((len(table), len(self.classes_)))
        return self._predictor.fill(shares, table, self._predictor.rule.probabilities)


class Regressor(RegressorMixin, _Model):  # type: ignore[misc]
    """Predict a number by averaging the nearest rows of a raw table.

    Parameters
    ----------
    k, weights, metric, scale, feature_weights, distance_ties, bandwidth, threads, seed, device
        As for `Classifier`. "auto" minimises the leave-one-out squared error of a mean, or the absolute
        error of a median.
    local : {"auto", "mean", "median"}
        The weighted average to take; "auto" is the mean.

    Attributes
    ----------
    k_, weights_, bandwidth_, metric_, kinds_, ignored_, n_features_in_, feature_names_in_
        As for `Classifier`.

    Examples
    --------
    >>> from voisin import Regressor
    >>> flats, rents = [[30], [35], [40], [90]], [500, 600, 1000, 1500]
    >>> Regressor(k=3, weights="uniform").fit(flats, rents).predict([[33]]).tolist()
    [700.0]
    >>> Regressor(k=3, weights="uniform", local="median").fit(flats, rents).predict([[33]]).tolist()
    [600.0]
    """

    def __init__(
        self,
        k: int | str = "auto",
        weights: Weights = "auto",
        metric: Any = "auto",
        scale: str | None = "auto",
        feature_weights: FeatureWeights = "auto",
        distance_ties: str = "share",
        local: str = "auto",
        *,
        bandwidth: float | str = "auto",
        threads: int | None = None,
        seed: int = 0,
        device: str = "cpu",
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from a pandas, polars or Arrow table, an array or a list of rows, and each row's target."""
        table = read_table(X)
        self._fit(table, averaging(read_targets(y, len(table)), self.local))
        return self

    def predict(self, X: Any) -> Floats:
        """The average of each row's neighbours. Columns match by name, if both tables have names."""
        table = self._queries(X)
        return self._predictor.predict(table)
