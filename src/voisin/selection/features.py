"""`FeatureSelector`: keep the columns that help, by a filter or by a wrapper around leave-one-out loss."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.decomposition import PCA
from sklearn.utils.validation import check_is_fitted

from voisin import metrics
from voisin._core.arrays import Array, Floats
from voisin._core.checks import choose, whole_number
from voisin._jit.pool import available_threads, run_in_chunks
from voisin.learning.relevance import BEYOND_CHANCE, column_gains
from voisin.models.base import TableEstimator
from voisin.models.examples import Examples
from voisin.models.panel import Choice, Panel
from voisin.models.settings import Settings
from voisin.models.space import Space
from voisin.models.targets import read_examples
from voisin.table import Encoder, Kind, Kinds, Table, find_columns, open_source, read_like, read_table

# Rows that are left out in turn. Sets of columns are compared on the same rows, so a sample ranks them well.
_ANCHORS = 1500

# On so few axes a tree is never far behind a scan, and planning would take as long as the search.
_TREE_AXES = 6

# For each set of columns, each row's loss with only those.
_Judge = Callable[[Sequence[Sequence[int]]], Floats]


class FeatureSelector(TransformerMixin, TableEstimator):  # type: ignore[misc]
    """Keep the columns of a raw table that help its nearest rows predict the target.

    Parameters
    ----------
    strategy : {"forward", "backward", "filter", "all"}
        "forward" adds, and "backward" removes, the column that leaves the least leave-one-out loss: the Brier
        score, or the squared error. Only "backward" is sure to keep columns that tell nothing apart but much
        together. "filter" ranks single columns by information gain. "all" drops only identifiers and constants.
    n_features : int or "auto"
        How many to keep. Under "auto", a column must lower the loss by a standard error, or have more gain than
        chance gives. At least one is kept.
    components : int or float, optional
        If given, the kept columns are encoded and reduced by PCA to this many axes, or this share of their variance.
    task : {"auto", "classification", "regression"}
        "auto" takes text, and up to 20 whole numbers that repeat, for classes.
    k, metric, scale, kinds, threads, seed
        Of the model that the wrappers score, as for `Classifier`. Its weights are uniform, and nothing is learnt.

    Attributes
    ----------
    support_ : ndarray of bool
        Which columns are kept.
    selected_ : list
        Their names, or positions.
    steps_ : list of (column, float)
        Each column added or removed with the loss after it, or each one kept with its gain in bits. These are the
        best of many tries on the same rows, and so optimistic: judge a selection on rows held out from it.

    Examples
    --------
    >>> import numpy as np
    >>> from voisin import FeatureSelector
    >>> rows = np.random.default_rng(0).normal(size=(400, 5))
    >>> FeatureSelector("backward").fit(rows, rows[:, 1] * rows[:, 3] > 0).selected_
    [1, 3]
    """

    strategy: str
    n_features: int | str
    components: float | None
    task: str
    kinds: Kinds

    def __init__(
        self,
        strategy: str = "forward",
        n_features: int | str = "auto",
        *,
        components: float | None = None,
        task: str = "auto",
        k: int = 10,
        metric: Any = "euclidean",
        scale: str | None = "auto",
        kinds: Kinds = None,
        threads: int | None = None,
        seed: int = 0,
    ) -> None:
        self._store(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.strategy != "all"
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the columns."""
        choose("strategy", self.strategy, dict.fromkeys(["forward", "backward", "filter", "all"]))
        table = read_table(X, self.kinds)
        settings = Settings(metric=self.metric, scale=self.scale, local="mean", threads=1, seed=self.seed)
        encoder = settings.encoder(table)
        used = table.columns(encoder.layout.used)
        count = None if self.n_features == "auto" else whole_number("n_features", self.n_features)
        if count is not None and count > len(used.kinds):
            raise ValueError(f"n_features={count} is more than the {len(used.kinds)} usable feature(s)")

        kept: Sequence[int] = range(len(used.kinds))
        steps: list[tuple[int, float]] = []
        if self.strategy != "all":
            examples, _ = read_examples(used, y, self.task)
            if self.strategy == "filter":
                kept, steps = _filter(examples, count)
            else:
                kept, steps = _wrap(
                    self._judge(examples, encoder, settings), len(kept), self.strategy == "forward", count
                )
        support = np.isin(np.arange(len(table.kinds)), np.take(encoder.layout.used, kept))
        reducer = None if self.components is None else self._reducer(table, support)

        self.support_, self._layout, self._reduction = (
            support,
            encoder.layout._replace(used=np.flatnonzero(support).tolist()),
            reducer,
        )
        self.selected_ = [table.name(j) for j in self._layout.used]
        self.steps_ = [(used.name(j), score) for j, score in steps]
        self._note_columns(table)
        return self

    def transform(self, X: Any) -> Any:
        """The kept columns, in the kind of table given and as they were; or their principal components."""
        check_is_fitted(self)
        if self._reduction is None:
            opened = open_source(X)
            return opened.select(find_columns(opened, self._layout, type(self).__name__))
        encoder, pca = self._reduction
        return pca.transform(encoder.encode(read_like(X, self._layout, type(self).__name__)))

    def get_support(self, indices: bool = False) -> Array:
        """Which columns are kept, as a mask or as positions."""
        check_is_fitted(self)
        return np.flatnonzero(self.support_) if indices else self.support_

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the columns that `transform` gives."""
        check_is_fitted(self)
        if self._reduction is not None:
            return np.asarray(self._reduction[1].get_feature_names_out())
        if input_features is None:
            input_features = self._layout.names or [f"x{j}" for j in range(self.n_features_in_)]
        return np.asarray(input_features, object)[self.support_]

    def _judge(self, examples: Examples, encoder: Encoder, settings: Settings) -> _Judge:
        if len(examples) < 2:
            raise ValueError("leave-one-out needs at least 2 rows, but the table has 1 sample")
        choice = Choice(min(whole_number("k", self.k), len(examples) - 1), "uniform")
        points, anchors = encoder.encode(examples.table), examples.sample(_ANCHORS, self.seed)
        threads = available_threads() if self.threads is None else whole_number("threads", self.threads)
        has_boxes = isinstance(metrics.resolve(self.metric), metrics.Minkowski)

        def judge(columns: Sequence[int]) -> Floats:
            axes = points.compress(np.isin(encoder.axis_sources, columns), axis=1)
            table = Table(axes, [Kind.NUMBER] * axes.shape[1])
            space = Space(Encoder(table, None, None), self.metric)
            method = "kdtree" if has_boxes and axes.shape[1] <= _TREE_AXES else "auto"
            panel = Panel(space, replace(examples, table=table), settings, method)
            return panel.own_losses(anchors, choice)

        def judge_all(candidates: Sequence[Sequence[int]]) -> Floats:
            """Each search is too short to share among threads, so they take a candidate each."""
            losses = np.empty((len(candidates), len(anchors)))

            def work(start: int, stop: int) -> None:
                losses[start:stop] = [judge(columns) for columns in candidates[start:stop]]

            run_in_chunks(work, len(candidates), 1, threads)
            return losses

        return judge_all

    def _reducer(self, table: Table, support: Array) -> tuple[Encoder, Any]:
        kept = table.columns(np.flatnonzero(support).tolist())
        encoder = Encoder(kept, self.scale, None)
        return encoder, PCA(self.components, random_state=self.seed).fit(encoder.encode(kept))


def _filter(examples: Examples, count: int | None) -> tuple[list[int], list[tuple[int, float]]]:
    """Columns rank by how far their gain exceeds chance: the gain alone would favour those of many categories."""
    gains, deviations = column_gains(examples.table, examples.targets)
    kept = np.argsort(-deviations, kind="stable")[
        : count or max(1, np.count_nonzero(deviations > BEYOND_CHANCE))
    ].tolist()
    return kept, [(j, float(gains[j])) for j in kept]


def _wrap(judge: _Judge, width: int, forward: bool, count: int | None) -> tuple[list[int], list[tuple[int, float]]]:
    """Greedy selection (Kohavi and John 1997): the columns kept, and each step with the loss after it."""
    kept, steps = set() if forward else set(range(width)), []
    current = None if forward else judge([sorted(kept)])[0]
    while len(kept) != (count or (width if forward else 1)):
        moves = [j for j in range(width) if (j in kept) != forward]
        judged = judge([sorted(kept ^ {j}) for j in moves])
        best = judged.mean(axis=1).argmin()
        column, losses = moves[best], judged[best]
        if count is None and current is not None:
            worth = current - losses if forward else losses - current
            if (worth.mean() > worth.std() / np.sqrt(len(worth))) != forward:
                break
        kept, current = kept ^ {column}, losses
        steps.append((column, float(losses.mean())))
    return sorted(kept), steps
