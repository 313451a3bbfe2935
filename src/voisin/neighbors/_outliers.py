"""The local outlier factor: Breunig, Kriegel, Ng and Sander, "LOF: identifying density-based local outliers"."""

import warnings
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin
from sklearn.utils.metaestimators import available_if

from voisin._core.arrays import Array, Floats, Ints
from voisin._core.points import for_each_chunk
from voisin.neighbors._base import KNeighborsMixin
from voisin.neighbors._validation import check_fitted, checked_fit

# These three are scikit-learn's, so that scores and verdicts are the same.
_LEAST_REACH = 1e-10  # keeps the density of a heap of equal rows finite
_USUAL_OFFSET = -1.5
_ABSURD_FACTOR = 1e7  # only the neighbour of such a heap scores this


def _only_with(novelty: bool, method: str) -> Any:
    def check(model: "LocalOutlierFactor") -> bool:
        if bool(model.novelty) != novelty:
            purpose = "new rows" if novelty else "the fitted rows"
            raise AttributeError(
                f"{method} is not available when novelty={model.novelty}: to judge {purpose}, set novelty={novelty}."
            )
        return True

    return available_if(check)


@dataclass(eq=False, repr=False)
class LocalOutlierFactor(OutlierMixin, KNeighborsMixin):  # type: ignore[misc]
    """Scores a row by how much sparser its surroundings are than those of its neighbours.

    Parameters
    ----------
    contamination : "auto" or float
        The share of the fitted rows to call outliers. "auto" takes those with a factor above 1.5.
    novelty : bool
        Whether to judge new rows, by `predict`, `decision_function` and `score_samples`, rather than the fitted
        rows, by `fit_predict`.
    n_neighbors, algorithm, leaf_size, metric, p, metric_params, n_jobs
        As for `NearestNeighbors`, whose attributes it has too.

    Attributes
    ----------
    negative_outlier_factor_ : ndarray, shape (n_samples_fit_,)
        Near -1 for an ordinary row, and lower for an outlier.
    offset_ : float
        Rows that score below it are outliers.
    n_neighbors_ : int
        `n_neighbors`, or fewer if there are too few rows.

    Examples
    --------
    >>> LocalOutlierFactor(n_neighbors=2).fit_predict([[0], [1], [2], [3], [50]])
    array([ 1,  1,  1,  1, -1])
    """

    n_neighbors: int = 20
    _: KW_ONLY
    algorithm: str = "auto"
    leaf_size: int = 30
    metric: Any = "minkowski"
    p: float | None = 2
    metric_params: dict[str, Any] | None = None
    contamination: float | str = "auto"
    novelty: bool = False
    n_jobs: int | None = None

    @checked_fit
    def fit(self, X: Any, y: Any = None) -> Self:
        """Index the rows of `X`, and score each by the others."""
        self._fit(X)
        if self.n_neighbors > self.n_samples_fit_:
            warnings.warn(
                f"n_neighbors is {self.n_neighbors} but X has {self.n_samples_fit_} rows, "
                "so n_neighbors will be set to (n_samples - 1).",
                stacklevel=3,
            )
        self.n_neighbors_ = max(1, min(self.n_neighbors, self.n_samples_fit_ - 1))
        distances, ids = self.kneighbors(None, self.n_neighbors_)
        self._reaches = distances[:, -1].copy()
        self._densities = self._density(distances, ids)
        self.negative_outlier_factor_ = self._scores(self._densities, ids)
        self.offset_ = _USUAL_OFFSET
        if not isinstance(self.contamination, str):
            self.offset_ = np.percentile(self.negative_outlier_factor_, 100 * self.contamination)
        if not self.novelty and self.negative_outlier_factor_.min() < -_ABSURD_FACTOR:
            warnings.warn(
                "Duplicate values are leading to incorrect results. "
                "Increase the number of neighbors for more accurate results.",
                stacklevel=3,
            )
        return self

    @_only_with(False, "fit_predict")  # type: ignore[untyped-decorator]
    def fit_predict(self, X: Any, y: Any = None) -> Ints:
        """Fit, and return -1 for each outlier of `X` and 1 for each other row."""
        return self.fit(X)._predict()

    @_only_with(True, "predict")  # type: ignore[untyped-decorator]
    def predict(self, X: Any = None) -> Ints:
        """-1 for each outlier among new rows, and 1 for each other."""
        return self._predict(X)

    @_only_with(True, "decision_function")  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Any:
        """`score_samples` less `offset_`, which is negative for outliers."""
        return self.score_samples(X) - self.offset_

    @_only_with(True, "score_samples")  # type: ignore[untyped-decorator]
    def score_samples(self, X: Any) -> Array:
        """The negated outlier factor of each new row."""
        check_fitted(self)
        distances, ids = self.kneighbors(X, self.n_neighbors_)
        return self._scores(self._density(distances, ids), ids)

    def _predict(self, X: Any = None) -> Ints:
        check_fitted(self)
        scores = self.negative_outlier_factor_ if X is None else self.score_samples(X)
        return np.where(scores < self.offset_, -1, 1)

    def _density(self, distances: Floats, ids: Ints) -> Floats:
        """One over the mean distance to the neighbours, none counting as nearer than its own k-th neighbour."""
        reaches = self._row_means(lambda span: np.maximum(distances[span], self._reaches[ids[span]]), ids)
        return 1 / (reaches + _LEAST_REACH)

    def _scores(self, densities: Floats, ids: Ints) -> Array:
        scores: Floats = -self._row_means(lambda span: self._densities[ids[span]], ids) / densities
        return scores.astype(np.float32 if self._fit_X.dtype == np.float32 else np.float64, copy=False)

    def _row_means(self, block: Callable[[slice], Floats], ids: Ints) -> Floats:
        means = np.empty(len(ids))

        def average(start: int, stop: int) -> None:
            means[start:stop] = np.einsum("ij->i", block(slice(start, stop))) / ids.shape[1]

        for_each_chunk(average, len(ids), ids.shape[1], self._search.cores)
        return means
