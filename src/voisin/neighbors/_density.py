"""Kernel density estimation."""

import math
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from scipy.special import gammainc
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from voisin._core.arrays import Floats
from voisin.neighbors._trees import BallTree, KDTree
from voisin.neighbors._validation import as_queries, check_fitted, checked_fit, one_of


@dataclass(eq=False, repr=False, kw_only=True)
class KernelDensity(BaseEstimator):  # type: ignore[misc]
    """Estimates the density that rows were drawn from, as the mean of a kernel around each.

    Parameters
    ----------
    bandwidth : float, "scott" or "silverman"
        The two rules of thumb assume columns of unit variance.
    kernel : {"gaussian", "tophat", "epanechnikov", "exponential", "linear", "cosine"}
    metric : str
        One of `BallTree.valid_metrics`. The density integrates to 1 only for "euclidean".
    rtol : float
        The share of a density that may be lost by leaving out distant rows, which saves time.
    metric_params : dict, optional
    algorithm, atol, breadth_first, leaf_size
        They are checked, and change nothing.

    Attributes
    ----------
    bandwidth_ : float
    tree_ : KDTree or BallTree
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if `X` had column names.

    Examples
    --------
    >>> np.exp(KernelDensity(kernel="tophat").fit([[0], [5]]).score_samples([[0.5], [3]]))
    array([0.25, 0.  ])
    """

    bandwidth: float | str = 1.0
    algorithm: str = field(default="auto", metadata={"rule": one_of({"auto", "ball_tree", "kd_tree"})})
    kernel: str = "gaussian"
    metric: str = field(default="euclidean", metadata={"rule": one_of(BallTree.valid_metrics)})
    atol: float = 0
    rtol: float = 0
    breadth_first: bool = True
    leaf_size: int = 40
    metric_params: dict[str, Any] | None = None

    @checked_fit
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Index the rows of `X`, each with a weight if `sample_weight` is given."""
        rows = validate_data(self, X, dtype=np.float64, ensure_all_finite=False)
        count, width = rows.shape
        if isinstance(self.bandwidth, str):
            self.bandwidth_ = (count if self.bandwidth == "scott" else count * (width + 2) / 4) ** (-1 / (width + 4))
        else:
            self.bandwidth_ = self.bandwidth
        is_kd = self.metric in KDTree.valid_metrics if self.algorithm == "auto" else self.algorithm == "kd_tree"
        tree = KDTree if is_kd else BallTree
        self.tree_ = tree(rows, self.leaf_size, self.metric, sample_weight, **self.metric_params or {})
        return self

    def score_samples(self, X: Any) -> Floats:
        """The logarithm of the density at each row of `X`."""
        check_fitted(self)
        queries = as_queries(self, X, accept_sparse=False)
        logs = self.tree_.kernel_density(queries, self.bandwidth_, self.kernel, rtol=self.rtol, return_log=True)
        return logs - math.log(self.tree_.sum_weight)

    def score(self, X: Any, y: Any = None) -> float:
        """The log-likelihood of the rows of `X`."""
        return float(self.score_samples(X).sum())

    def sample(self, n_samples: int = 1, random_state: Any = None) -> Floats:
        """Rows drawn from the density, for a "gaussian" or "tophat" kernel. A seed gives what scikit-learn gives."""
        check_fitted(self)
        if self.kernel not in ("gaussian", "tophat"):
            raise NotImplementedError(f"Only kernel='gaussian' and 'tophat' can be sampled, not {self.kernel!r}.")
        random, rows, weights = check_random_state(random_state), self.tree_.data, self.tree_.sample_weight
        edges = np.arange(1, len(rows) + 1) if weights is None else weights.cumsum()
        centres = rows[np.searchsorted(edges, random.uniform(size=n_samples) * edges[-1], side="right")]
        steps: Floats = random.normal(size=centres.shape)
        if self.kernel == "tophat":
            # The share of Gaussian steps that are shorter is uniform, and so is the share of a ball's volume.
            width, lengths = rows.shape[1], np.linalg.norm(steps, axis=1, keepdims=True)
            steps *= gammainc(width / 2, lengths**2 / 2) ** (1 / width) / lengths
        return centres + self.bandwidth_ * steps  # type: ignore[no-any-return]
