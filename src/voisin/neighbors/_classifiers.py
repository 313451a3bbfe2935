"""Classification by a vote of the neighbours. Of classes with equal votes, the smallest label wins."""

import warnings
from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.multiclass import check_classification_targets

from voisin._core.arrays import Array, Floats
from voisin.neighbors._base import KNeighborsMixin, NeighborsBase, RadiusNeighborsMixin
from voisin.neighbors._validation import checked_fit
from voisin.neighbors._voting import Poll, poll_nearest, poll_within
from voisin.rules import TIE_BREAKS, Vote, Voters

# With more classes than this, sorting a query's few labels is quicker than a tally of every class.
_MOST_TALLIED = 256


class _Classifier(ClassifierMixin, NeighborsBase):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    @checked_fit
    def fit(self, X: Any, y: Any) -> Self:
        """Index the rows of `X`. `y` holds a label for each, or a column of labels for each output."""
        labels = self._fit_with_targets(X, y)
        if labels.shape[1:] == (1,):
            message = "A column-vector y was passed when a 1d array was expected: pass y.ravel()."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
            labels = labels[:, 0]
        outputs = [_encode(column) for column in labels.reshape(len(labels), -1).T]
        self.outputs_2d_ = labels.ndim == 2
        self._classes = [classes for classes, _ in outputs]
        self._votes = [_vote_on(codes) for _, codes in outputs]
        self.classes_ = self._classes if self.outputs_2d_ else self._classes[0]
        self._fit_outliers()
        return self

    def predict(self, X: Any) -> Array:
        """The label of each row of `X`, or if it is None, of each fitted row by the others."""
        poll = self._poll(X)
        labels = np.empty((poll.size, len(self._votes)), self._classes[0].dtype)

        def decide(queries: Array | slice, voters: Voters) -> None:
            for output, vote in enumerate(self._votes):
                labels[queries, output] = self._classes[output][_winners(vote, voters)]

        poll.take(decide, min(max(map(len, self._classes)), _MOST_TALLIED))
        if len(poll.lonely):
            labels[poll.lonely] = self._outlier_labels(poll)
        return labels if self.outputs_2d_ else labels[:, 0]

    def predict_proba(self, X: Any) -> Any:
        """Each class's share of the vote, in the order of `classes_`: an array, or a list with one for each output."""
        poll = self._poll(X)
        shares = [np.empty((poll.size, len(classes))) for classes in self._classes]

        def decide(queries: Array | slice, voters: Voters) -> None:
            for output, vote in enumerate(self._votes):
                tally = _tally(vote, voters)
                shares[output][queries] = tally / tally.sum(axis=1, keepdims=True)

        poll.take(decide, max(map(len, self._classes)))
        if len(poll.lonely):
            for output, label in enumerate(self._outlier_labels(poll)):
                shares[output][poll.lonely] = self._classes[output] == label
        return shares if self.outputs_2d_ else shares[0]

    @abstractmethod
    def _poll(self, X: Any) -> Poll: ...

    def _fit_outliers(self) -> None:
        """Set `outlier_label_`, if a query can be without neighbours."""

    def _outlier_labels(self, poll: Poll) -> Any:
        """What the queries without neighbours get. Only a radius leaves any."""
        if self.outlier_label_ is None:
            raise ValueError(
                f"No neighbors found for test samples {poll.lonely!r}: use a larger radius, or set outlier_label."
            )
        for classes, label in zip(self._classes, self.outlier_label_, strict=True):
            if label not in classes:
                message = f"Outlier label {label} is not in training classes, so outliers get no probability at all."
                warnings.warn(message, stacklevel=3)
        return self.outlier_label_


def _encode(labels: Array) -> tuple[Array, Array]:
    """The classes in order, and each label's place among them, in few bytes so that votes read from cache."""
    is_small = labels.dtype.kind == "i" and 0 <= labels.min() <= labels.max() < len(labels)
    classes = np.flatnonzero(np.bincount(labels)).astype(labels.dtype) if is_small else np.unique(labels)
    # The check sorts what it is given, and warns if most of it is distinct.
    check_classification_targets(min(labels, classes.repeat(2), key=len))
    dtype = np.min_scalar_type(-len(classes))
    if is_small:
        return classes, np.searchsorted(classes, np.arange(int(classes[-1]) + 1)).astype(dtype)[labels]
    return classes, np.searchsorted(classes, labels).astype(dtype)


def _winners(vote: Vote, voters: Voters) -> Array:
    if vote.width <= _MOST_TALLIED:
        return np.asarray(_tally(vote, voters).argmax(axis=1))
    # Each query numbers its own classes from 0, in order, and the vote is among those numbers.
    labels = vote.labels[voters.sites]
    order = labels.argsort(axis=1, kind="stable")
    labels = np.take_along_axis(labels, order, axis=1)
    numbers = (np.diff(labels, axis=1, prepend=labels[:, :1]) > 0).cumsum(axis=1)
    own = replace(
        voters,
        sites=np.arange(order.size).reshape(order.shape),
        weights=np.take_along_axis(voters.weights, order, axis=1),
    )
    best = _tally(_vote_on(numbers.ravel()), own).argmax(axis=1, keepdims=True)
    return np.take_along_axis(labels, (numbers == best).argmax(axis=1, keepdims=True), axis=1)[:, 0]


def _vote_on(labels: Array) -> Vote:
    return Vote(labels, None, TIE_BREAKS["smallest"], seed=0)


def _tally(vote: Vote, voters: Voters) -> Floats:
    if not voters.weights[:, 0].all() and not voters.weights.any(axis=1).all():
        raise ValueError(
            "All neighbors of some sample is getting zero weights. "
            "Please modify 'weights' to avoid this case if you are using a user-defined function."
        )
    return vote.tally(voters)


@dataclass(eq=False, repr=False)
class KNeighborsClassifier(KNeighborsMixin, _Classifier):
    """Predicts the label that most of the k nearest rows have.

    Parameters
    ----------
    weights : {"uniform", "distance"} or callable
        Equal votes, votes of 1/d, or a function from an array of distances to one of weights.
    n_neighbors, algorithm, leaf_size, p, metric, metric_params, n_jobs
        As for `NearestNeighbors`, whose attributes it has too.

    Attributes
    ----------
    classes_ : ndarray, or a list with one for each output
    outputs_2d_ : bool

    Examples
    --------
    >>> model = KNeighborsClassifier(n_neighbors=4).fit([[0], [1], [2], [3], [9]], ["a", "a", "a", "b", "b"])
    >>> model.predict([[1]]), model.predict_proba([[1]])
    (array(['a'], dtype='<U1'), array([[0.75, 0.25]]))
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
class RadiusNeighborsClassifier(RadiusNeighborsMixin, _Classifier):
    """Predicts the label that most of the rows within a radius have.

    Parameters
    ----------
    weights : {"uniform", "distance"} or callable
        As for `KNeighborsClassifier`, but a function is given an array of arrays.
    outlier_label : label, list of labels or "most_frequent", optional
        For a query with no row within the radius, which is otherwise an error.
    radius, algorithm, leaf_size, p, metric, metric_params, n_jobs
        As for `NearestNeighbors`.

    Attributes
    ----------
    outlier_label_ : list with a label for each output, or None
        The others are those of `KNeighborsClassifier`.

    Examples
    --------
    >>> model = RadiusNeighborsClassifier(radius=2, outlier_label="most_frequent").fit([[0], [8], [9]], [0, 1, 1])
    >>> model.predict([[1], [50]])
    array([0, 1])
    """

    radius: float = 1.0
    _: KW_ONLY
    weights: Any = "uniform"
    algorithm: str = "auto"
    leaf_size: int = 30
    p: float | None = 2
    metric: Any = "minkowski"
    outlier_label: Any = None
    metric_params: dict[str, Any] | None = None
    n_jobs: int | None = None

    _poll = poll_within

    def _fit_outliers(self) -> None:
        labels, outputs = self.outlier_label, len(self._classes)
        if isinstance(labels, str) and labels == "most_frequent":
            labels = [self._classes[at][np.bincount(vote.labels).argmax()] for at, vote in enumerate(self._votes)]
        elif labels is not None:
            labels = [labels] * outputs if np.isscalar(labels) else list(labels)
            if len(labels) != outputs:
                raise ValueError(f"outlier_label has {len(labels)} labels, but y has {outputs} outputs.")
            for classes, label in zip(self._classes, labels, strict=True):
                if np.ndim(label) or np.append(classes, label).dtype != classes.dtype:
                    raise TypeError(f"outlier_label {label!r} is not one label of y's dtype, {classes.dtype}.")
        self.outlier_label_ = labels
