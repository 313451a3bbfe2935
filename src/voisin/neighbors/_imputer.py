"""Imputation from the nearest rows: Troyanskaya and others, "Missing value estimation methods for DNA microarrays"."""

import functools
import math
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.impute import MissingIndicator
from sklearn.utils.validation import validate_data

from voisin import metrics
from voisin._core.arrays import Array, Floats
from voisin.index import Index
from voisin.neighbors._donors import Donors, find_donors
from voisin.neighbors._metrics import without_rounding_below_zero
from voisin.neighbors._validation import COUNT, FUNCTION, check_fitted, checked_fit, one_of, threads_for
from voisin.neighbors._voting import ask_function, weigh


@dataclass(eq=False, repr=False, kw_only=True)
class KNNImputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Fills each missing value with the mean of its column over the nearest fitted rows that have it.

    Rows are compared on the columns that both have. One that shares no column with a query gives it nothing, and
    a query that is given nothing gets the mean of the whole column.

    Parameters
    ----------
    missing_values : float
        What stands in the place of a missing value.
    n_neighbors : int
    weights : {"uniform", "distance"} or callable
        Equal weights, weights of 1/d, or a function from an array of distances to one of weights.
    metric : "nan_euclidean" or callable
        A function takes two rows and the keyword `missing_values`.
    copy : bool
        If False, `transform` fills its input in place where it can.
    add_indicator : bool
        Whether to add a column of flags for each column that had gaps in `fit`.
    keep_empty_features : bool
        Whether a column with no value in `fit` is filled with zeros rather than dropped.

    Attributes
    ----------
    indicator_ : sklearn.impute.MissingIndicator or None
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if `X` had column names.

    Examples
    --------
    >>> KNNImputer(n_neighbors=2).fit_transform([[1, 10], [2, np.nan], [3, 30], [9, 90]])[1]
    array([ 2., 20.])
    """

    missing_values: Any = np.nan
    n_neighbors: int = field(default=5, metadata={"rule": COUNT})
    weights: Any = "uniform"
    metric: Any = field(default="nan_euclidean", metadata={"rule": one_of({"nan_euclidean"}) | FUNCTION})
    copy: bool = True
    add_indicator: bool = False
    keep_empty_features: bool = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = math.isnan(self._marker)
        return tags

    @checked_fit
    def fit(self, X: Any, y: Any = None) -> Self:
        """Keep the rows of `X` as donors."""
        table, missing = self._read(X, reset=True, copy=False)
        self._rows, self._has = np.where(missing, np.nan, table), ~missing
        counts = self._has.sum(axis=0)
        self._is_filled = counts > 0
        self._means = np.sum(table, axis=0, dtype=np.float64, where=self._has) / counts.clip(1)
        self.indicator_ = None
        if self.add_indicator:
            self.indicator_ = MissingIndicator(missing_values=self._marker, error_on_new=False).fit(table)
        return self

    def transform(self, X: Any) -> Array:
        """`X` with its gaps filled."""
        check_fitted(self)
        table, missing = self._read(X, reset=False, copy=self.copy)
        queries = np.where(missing, np.nan, table)
        filled = queries.copy()  # so that a failure leaves the caller's table as it was
        for donors in find_donors(self._rows, self._has, queries, missing, self.n_neighbors, self._build_index):
            filled[donors.queries, donors.column] = self._average(donors)
        filled[:, ~self._is_filled] = 0
        table[...] = filled
        if not (self.keep_empty_features or self._is_filled.all()):
            table = table[:, self._is_filled]
        return table if self.indicator_ is None else np.hstack([table, missing[:, self.indicator_.features_]])

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the columns that `transform` gives."""
        names: Array = super().get_feature_names_out(input_features)
        kept = names if self.keep_empty_features else names[self._is_filled]
        return kept if self.indicator_ is None else np.append(kept, self.indicator_.get_feature_names_out(names))

    @property
    def _marker(self) -> float:
        """`missing_values` in a table of floats, where None and pandas' NA have become NaN."""
        return float(self.missing_values) if isinstance(self.missing_values, Real) else math.nan

    def _read(self, X: Any, reset: bool, copy: bool) -> tuple[Array, Array]:
        """A table of floats, and which of its cells are missing."""
        by_nan = math.isnan(self._marker)
        table = validate_data(
            self,
            X,
            reset=reset,
            dtype=(np.float64, np.float32, np.float16),
            ensure_all_finite="allow-nan" if by_nan else True,
            force_writeable=not reset,
            copy=copy,
        )
        return table, np.isnan(table) if by_nan else table == self._marker

    def _build_index(self, rows: Array) -> Index:
        function = functools.partial(without_rounding_below_zero, self._measure)
        metric = metrics.Custom(function) if callable(self.metric) else metrics.NanEuclidean()
        return Index(rows, metric, threads=threads_for(None))

    def _measure(self, query: Floats, row: Floats) -> float:
        """A user's function expects the user's marker, and says by NaN that two rows cannot be compared."""
        marked = (np.nan_to_num(values, nan=self._marker) for values in (query, row))
        distance = float(self.metric(*marked, missing_values=self.missing_values))
        return math.inf if math.isnan(distance) else distance

    def _average(self, donors: Donors) -> Floats:
        weights = weigh(self.weights, donors.distances, ask_function(self.weights, donors.distances))
        weights = np.where(np.isfinite(donors.distances) & ~np.isnan(weights), weights, 0)
        totals = weights.sum(axis=1)
        sums = (weights * self._rows[donors.ids, donors.column]).sum(axis=1)
        means: Floats = np.divide(sums, totals, out=np.full(len(sums), self._means[donors.column]), where=totals != 0)
        return means
