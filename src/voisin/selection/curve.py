"""`select_k`: the error for every k and kernel, from one search for the largest k."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, check_cv

from voisin._core.arrays import Array, Floats, Ints
from voisin._core.checks import whole_number
from voisin.models.base import Model
from voisin.models.display import Sheet
from voisin.models.examples import Examples
from voisin.models.panel import Choice, Hearing
from voisin.models.predictor import Predictor
from voisin.models.settings import Settings, Weights
from voisin.models.tuning import Candidates, automatic_kernels
from voisin.rules import ROUNDING, TIE_BREAKS, Mean, Vote
from voisin.table import read_table

_GROUP_FOLDS = 5


@dataclass(frozen=True, repr=False, eq=False)
class Curve:
    """Error against k: the share of wrong labels, or the mean squared error.

    Attributes
    ----------
    best_k, best_weights
        Those of the least held-out error; among equals, the smallest k.
    ks : ndarray
    errors, training_errors : ndarray
        For each k, with `best_weights`. In training error each row is among its own voters.
    errors_by_weights, training_errors_by_weights : dict
        The same for each kernel that was tried.
    optimistic : bool
        Whether the metric was learnt from the rows that `errors` were measured on.
    method : str
        How rows were held out, in words.
    """

    best_k: int
    best_weights: Weights
    ks: Ints
    errors: Floats
    training_errors: Floats
    errors_by_weights: dict[Weights, Floats]
    training_errors_by_weights: dict[Weights, Floats]
    optimistic: bool
    method: str

    def __repr__(self) -> str:
        return self._sheet().text()

    def _repr_html_(self) -> str:
        return self._sheet().html()

    def _sheet(self) -> Sheet:
        columns = zip(self.ks, self.errors, self.training_errors, strict=True)
        lines = [[str(k), f"{error:.4g}", f"{training:.4g}"] for k, error, training in columns]
        title = f"Best: k={self.best_k}, {getattr(self.best_weights, '__name__', self.best_weights)} weights"
        return Sheet(title, ["k", "held-out error", "training error"], lines, [self.method])


def select_k(
    model: Model,
    table: Any,
    y: Any,
    ks: Iterable[int] | None = None,
    *,
    weights: Sequence[Weights] | None = None,
    cv: Any = None,
    groups: Any = None,
    relearn: bool = True,
    sample_weight: Any = None,
) -> Curve:
    """The held-out and training error of `model` for each k. The model itself is left as it is.

    Parameters
    ----------
    model : Classifier or Regressor
    table, y, sample_weight
        As for its `fit`.
    ks : iterable of int, optional
        By default 1 to 50, or as many as the rows allow.
    weights : sequence, optional
        The kernels to compare. By default the model's, or those that its "auto" chooses from.
    cv : int, a scikit-learn splitter or an iterable of splits, optional
        Folds, on each of which everything is fitted anew. By default, rows are left out one at a time.
    groups : array-like, optional
        Rows of one group are held out together, in five folds unless `cv` says otherwise.
    relearn : bool
        For leave-one-out with a learnt metric: whether to learn it again on five outer folds, so that no row is
        scored under a metric that it helped to make. False is quicker, and gives optimistic errors.

    Examples
    --------
    >>> from voisin import Classifier, select_k
    >>> rows, labels = [[0], [1], [2], [3], [4], [10], [11], [12], [13]], list("aabaabbbb")
    >>> curve = select_k(Classifier(weights="uniform"), rows, labels, ks=[1, 3, 7])
    >>> curve.best_k, (curve.errors * 9).round(1), (curve.training_errors * 9).round(1)
    (1, array([1., 1., 5.]), array([0., 1., 1.]))
    """
    if not isinstance(model, Model):
        raise TypeError(f"model must be a voisin.Classifier or Regressor, not {type(model).__name__}")
    model = clone(model).set_params(k=1)  # a stated k counts every row, so that rows keep their places in folds
    source = read_table(table, model.kinds)
    examples, _ = model._examples(source, y, sample_weight)
    folds = None if cv is None and groups is None else list(_folds(examples, len(source), cv, groups))
    eligible = len(examples) - 1 if folds is None else min(len(train) for train, _ in folds)
    ladder = np.unique([whole_number("each of ks", k) for k in (range(1, min(eligible, 50) + 1) if ks is None else ks)])
    if not len(ladder) or ladder[-1] > eligible:
        raise ValueError(
            f"ks must lie between 1 and {eligible}, the number of rows left to vote, not {ladder.tolist()[-1:]}"
        )

    settings = replace(model._settings(), k=int(ladder[-1]))
    predictor, choices = _fit(examples, settings, weights)
    names, learnt = [choice.weights for choice in choices], predictor.space.embedding is not None
    held_out, training = _Totals(ladder, len(choices)), _Totals(ladder, len(choices))
    at_once = folds is None and not (learnt and relearn)
    for rows, hearing in predictor.panel.hear_own(np.arange(len(examples)), ladder[-1] + at_once, leave_out=False):
        training.add(hearing, examples, rows, choices)
        if at_once:
            held_out.add(hearing.without(rows), examples, rows, choices)

    if folds is not None:
        method = f"Held out in {len(folds)} folds, on each of which everything was fitted anew."
        for train, test in folds:
            fitted, own_choices = _fit(examples.rows(train), settings, names)
            for positions, queries, hearing in fitted.hear(examples.table.rows(test), ladder[-1]):
                held_out.add(hearing.take(queries), examples, test[positions], own_choices)
    elif not at_once:
        method = "Leave-one-out, each row under a metric that was learnt without it."
        for rows, hearing in predictor.held_out(len(examples)):
            held_out.add(hearing, examples, rows, choices)
    elif learnt:
        method = "Leave-one-out, and optimistic: the metric was learnt from these rows. Pass relearn=True, or cv."
    else:
        method = "Leave-one-out."

    errors, training_errors = held_out.means(), training.means()
    rung, best = np.argwhere(np.isclose(errors, errors.min(), ROUNDING, atol=0).T)[0]
    return Curve(
        best_k=int(ladder[rung]),
        best_weights=names[best],
        ks=ladder,
        errors=errors[best],
        training_errors=training_errors[best],
        errors_by_weights=dict(zip(names, errors, strict=True)),
        training_errors_by_weights=dict(zip(names, training_errors, strict=True)),
        optimistic=learnt and at_once,
        method=method,
    )


def _fit(examples: Examples, settings: Settings, weights: Sequence[Weights] | None) -> tuple[Predictor, list[Choice]]:
    """A model, and each kernel with the bandwidth and corrections that it would get at the largest k."""
    predictor = Predictor.fit(examples, settings)
    if weights is None and not settings.are_auto("weights", "bandwidth"):
        return predictor, [predictor.choice]
    if isinstance(weights, str) or (weights is not None and not len(weights)):
        raise ValueError(f"weights must be a list of kernels, such as ['uniform', 'inverse'], not {weights!r}")
    names = automatic_kernels(predictor.space) if weights is None else weights
    return predictor, [
        Candidates(replace(settings, weights=name), predictor.examples).best(predictor.panel) for name in names
    ]


def _folds(examples: Examples, rows: int, cv: Any, groups: Any) -> Iterator[tuple[Ints, Ints]]:
    """Splits of the table's `rows`, as positions among the examples, which lack the rows of no weight."""
    if groups is not None and (cv is None or isinstance(cv, int)):
        cv = GroupKFold(cv or min(_GROUP_FOLDS, len(np.unique(groups))))
    positions, targets = np.full(rows, -1), np.zeros(rows, examples.targets.dtype)
    positions[examples.ids], targets[examples.ids] = np.arange(len(examples)), examples.targets
    splitter = check_cv(cv, targets, classifier=examples.classes is not None)
    for split in splitter.split(targets, targets, groups):
        train, test = (found[found >= 0] for found in (positions[part] for part in split))
        yield train, test


class _Totals:
    """The summed errors for each kernel and k."""

    def __init__(self, ks: Ints, kernels: int) -> None:
        self._ks, self._sums, self._mass = ks, np.zeros((kernels, len(ks))), 0.0

    def add(self, hearing: Hearing, examples: Examples, rows: Ints, choices: Sequence[Choice]) -> None:
        targets = examples.targets[rows, None]
        masses = np.ones(len(rows)) if examples.masses is None else examples.masses[rows]
        self._mass += masses.sum()
        for sums, choice in zip(self._sums, choices, strict=True):
            for queries, predictions in self._predictions(hearing, choice):
                errors = predictions != targets[queries] if examples.classes else (predictions - targets[queries]) ** 2
                sums += np.einsum("i,ij->j", masses[queries], errors)

    def means(self) -> Floats:
        return self._sums / self._mass

    def _predictions(self, hearing: Hearing, choice: Choice) -> Iterator[tuple[Ints, Array]]:
        """Some queries, and their predictions for every k: by running totals where they can be, else by recounts."""
        rule, tied = hearing.panel.rule, hearing.voters.has_ties()
        runs = rule.tie_break is TIE_BREAKS["nearest"] if isinstance(rule, Vote) else isinstance(rule, Mean)
        tied |= not runs or choice.ridge is not None or callable(choice.weights)
        if len(queries := np.flatnonzero(~tied)):
            untied = hearing.take(queries) if tied.any() else hearing
            yield queries, untied.nearest(self._ks[-1]).running(choice)[:, self._ks - 1]
        if len(queries := np.flatnonzero(tied)):
            recounted = hearing.take(queries)
            yield queries, np.column_stack([recounted.nearest(k).predict(choice) for k in self._ks])
