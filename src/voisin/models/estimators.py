"""`Classifier` and `Regressor`."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from voisin._core.arrays import Array, Floats
from voisin.models.base import Model
from voisin.models.conformal import Intervals, Sets, Spread
from voisin.models.examples import Examples
from voisin.models.settings import Weights
from voisin.models.targets import read_class_weights, read_examples
from voisin.table import FeatureWeights, Kinds, Table


class Classifier(ClassifierMixin, Model):  # type: ignore[misc]
    """Predict a class by the vote of the nearest rows of a raw table.

    "auto" is learnt from the training rows; any other value is obeyed to the letter.

    Parameters
    ----------
    k : int or "auto"
        How many rows vote, up to all of them. "auto" takes the k of least leave-one-out Brier score.
    weights : {"auto", "uniform", "inverse", "inverse_square", "inverse_one_plus", "exponential", "gaussian"}, callable
        A voter's weight at distance d: 1, 1/d, 1/d², 1/(1+d), exp(-d/h), exp(-d²/2h²), or a function of an array
        of distances. Under 1/d and 1/d², rows at distance zero vote alone. "auto" is chosen along with k.
    metric : "auto", or a metric of `Index`
        "auto" is Manhattan where weights are learnt and on small scaled tables, otherwise Euclidean, as on a GPU.
    scale : {"auto", "standard", "minmax", "robust", "rank"} or None
        How numbers and dates are scaled. "auto" standardises them and damps outliers. Wide data in one unit,
        such as pixels or embeddings, stays as it is unless a learnt metric clearly beats that.
    feature_weights : "auto", None, array-like or mapping
        A factor for each scaled column; columns that a mapping omits get 1. None gives all columns 1. "auto"
        leaves out identifiers and constants and, on a scaled table of 40 rows or more, learns the metric.
    distance_ties : {"share", "first"}
        Rows tied at the k-th distance split the remaining votes, or the earlier rows take them.
    vote_ties : {"nearest", "smallest", "random", "drop_farthest"}
        Among classes with equal votes: that of the nearest voter, the smallest label, a seeded draw, or
        the winner once the farthest voters are dropped.
    kinds : mapping, optional
        For any column, "number", "boolean", "date", "category", "ignore", or a list of its categories in order.
    class_weight : None, "balanced" or mapping
        A factor for the votes of each class. "balanced" gives all classes the same total.
    bandwidth : float or "auto"
        The h of exponential and Gaussian weights.
    threads : int or None
        Threads to search with; None uses every core. Results do not depend on it.
    seed : int
        Seeds the folds and samples that learning draws, and the draw among tied classes.
    device : str
        "cpu", or "cuda" or "cuda:1" to search on a GPU. For a given metric, results do not depend on it.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels, in the order of `predict_proba`'s columns.
    k_, weights_, bandwidth_, metric_
        The settings in effect. `bandwidth_` is None unless the weights have one.
    feature_importances_ : ndarray
        Each column's share of the distance between training rows.
    kinds_ : dict
        "number", "boolean", "date", "ordered", "category" or "ignore" for each column.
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

    class_weight: Any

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
        kinds: Kinds = None,
        class_weight: Any = None,
        bandwidth: float | str = "auto",
        threads: int | None = None,
        seed: int = 0,
        device: str = "cpu",
    ) -> None:
        self._store(locals())

    @property
    def classes_(self) -> Array:
        check_is_fitted(self)
        assert self._labels is not None
        return self._labels

    def predict(self, X: Any) -> Array:
        """The label that wins each row's vote. Columns match by name, if both tables have names."""
        table = self._queries(X)
        return self.classes_[self._predictor.predict(table)]

    def predict_proba(self, X: Any) -> Floats:
        """Each class's share of the vote, in the order of `classes_`."""
        table = self._queries(X)
        return self._predictor.probabilities(table)

    def predict_set(self, X: Any, coverage: float = 0.9) -> Array:
        """Which of `classes_` are plausible for each row, as booleans of shape (n, n_classes).

        The true class is among them for this share of rows like the training rows. Where the model is right more
        often than that, the least sure rows get an empty set. The first call learns the metric again on five folds.
        """
        table = self._queries(X)
        return self._calibrated(Sets).predict(table, coverage)

    def _examples(self, table: Table, y: Any, sample_weight: Any) -> tuple[Examples, Array]:
        examples, labels = read_examples(table, y, "classification", sample_weight)
        assert labels is not None
        examples = self._settings().prepare(examples)
        if self.class_weight is not None:
            totals = np.bincount(examples.targets, examples.masses, len(labels)).astype(np.float64)
            examples = examples.weighted(read_class_weights(self.class_weight, labels, totals)[examples.targets])
        return examples, labels


class Regressor(RegressorMixin, Model):  # type: ignore[misc]
    """Predict a number by averaging the nearest rows of a raw table.

    Parameters
    ----------
    k, weights, metric, scale, feature_weights, distance_ties, kinds, bandwidth, threads, seed, device
        As for `Classifier`. "auto" minimises the leave-one-out squared error of a mean, or the absolute
        error of a median.
    local : {"auto", "mean", "median", "linear"}
        The weighted mean or median of the neighbours, or the height at the query of a plane through them. "auto"
        is the mean. Where the metric is learnt it also adds whichever corrections lower the error: for how the
        query differs from its neighbours along the table's trend, and for the slope among them.

    Attributes
    ----------
    k_, weights_, bandwidth_, metric_, feature_importances_, kinds_, ignored_, n_features_in_, feature_names_in_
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
        kinds: Kinds = None,
        bandwidth: float | str = "auto",
        threads: int | None = None,
        seed: int = 0,
        device: str = "cpu",
    ) -> None:
        self._store(locals())

    def predict(self, X: Any) -> Floats:
        """The average of each row's neighbours. Columns match by name, if both tables have names."""
        table = self._queries(X)
        return self._predictor.predict(table)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Bounds, shape (n, 2), that hold the true value for this share of rows like the training rows.

        They are wider where the neighbours disagree. The first call learns the metric again on five folds.
        """
        table = self._queries(X)
        return self._calibrated(Intervals).predict(table, coverage)

    def predict_spread(self, X: Any) -> Floats:
        """The weighted standard deviation of the targets of each row's neighbours."""
        table = self._queries(X)
        return self._predictor.fill(np.empty(len(table)), table, self._part(Spread.of))

    def _examples(self, table: Table, y: Any, sample_weight: Any) -> tuple[Examples, None]:
        examples, _ = read_examples(table, y, "regression", sample_weight)
        return self._settings().prepare(examples), None
