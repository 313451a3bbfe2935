"""A fitted model, free of scikit-learn: a space, a panel of training rows in it, and a way to weigh their votes."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Self

import numpy as np

from voisin._core.arrays import Array, Floats, Ints
from voisin.models.examples import Examples
from voisin.models.panel import Choice, Hearing, Panel
from voisin.models.settings import Settings
from voisin.models.space import Space, may_learn
from voisin.models.tuning import Candidates, Trial
from voisin.table import Encoder, Familiar, Table

# Beyond this many columns, the least promising are screened out before the metric is learnt.
_MOST_FEATURES = 256

# Many columns beside few rows, or screened ones, fit their own rows so well that k=1 would win on noise. Then k is
# chosen on some rows that the metric is learnt again without.
_SAFE_FEATURES = 32
_ROWS_PER_FEATURE = 8
_RETRIED_ROWS = 600

# On wide data in one unit, a learnt metric must earn its slower search. It is learnt from a sample of the rows and
# the likeliest columns, and on other rows it must lower the loss by this share, and by this many standard errors.
_CONTEST_CELLS = 1_000_000
_CONTEST_ROWS = 3000
_CONTEST_FEATURES = 64
_CONTEST_JUDGES = 1000
_WINNING_MARGIN = 0.05
_WINNING_ERRORS = 1.5

_FOLDS = 5

# Pairs of rows that the columns' shares of the distance are averaged over.
_PAIRS = 2000


class Predictor:
    """Everything learnt from some examples. Its methods take tables of the columns that its encoder uses."""

    def __init__(self, examples: Examples, settings: Settings, encoder: Encoder, learnt_features: int = 0) -> None:
        """`examples` has all the columns. The metric is learnt on up to `learnt_features` of them, if on any."""
        self.settings, self.encoder = settings, encoder
        self.examples = replace(examples, table=examples.table.columns(encoder.layout.used))
        candidates = Candidates(settings, self.examples)
        if learnt_features:
            self.space = Space.learnt(encoder, self.examples, settings, learnt_features)
        else:
            self.space = Space.plain(encoder, len(examples), settings)
        self.panel = Panel(self.space, self.examples, settings)
        fitted = len(encoder.sources) if learnt_features == _MOST_FEATURES else 0
        overfits = fitted > np.clip(len(examples) / _ROWS_PER_FEATURE, _SAFE_FEATURES, _MOST_FEATURES)
        trials = self.trials(min(_RETRIED_ROWS, len(examples) // 2)) if overfits else None
        self.choice = candidates.best(self.panel, trials)
        self.familiar = Familiar(self.examples.table)

    @classmethod
    def fit(cls, examples: Examples, settings: Settings, encoder: Encoder | None = None) -> Self:
        """The model that the settings ask for. A caller that has fitted their encoder already may pass it."""
        encoder = encoder or settings.encoder(examples.table)
        if encoder.scale is not None and may_learn(examples, settings):
            return cls(examples, settings, encoder, _MOST_FEATURES)
        plain = cls(examples, settings, encoder)
        if not (settings.are_auto("metric") and may_learn(examples, settings) and plain._loses_to_learning(examples)):
            return plain
        return cls(examples, settings, settings.encoder(examples.table, keep_unit=False), _MOST_FEATURES)

    def predict(self, table: Table) -> Array:
        """Class numbers or averages."""
        return self.fill(np.empty(len(table), self.examples.targets.dtype), table, Hearing.predict)

    def probabilities(self, table: Table) -> Floats:
        return self.fill(np.empty((len(table), self.panel.rule.width)), table, Hearing.probabilities)

    def fill(self, answers: Array, table: Table, answer: Callable[[Hearing, Choice], Array]) -> Array:
        """Store what `answer` makes of each row's voters."""
        for positions, queries, hearing in self.panel.hear(table, self.choice.k):
            answers[positions] = answer(hearing, self.choice)[queries]
        return answers

    def hear(self, whole: Table, k: int) -> Iterator[tuple[Ints, Array | slice, Hearing]]:
        """As `Panel.hear`, for rows that have all the training table's columns."""
        return self.panel.hear(whole.columns(self.encoder.layout.used), k)

    def trials(self, most_rows: int) -> Iterator[Trial]:
        """Up to `most_rows` training rows, in lots, each with a panel whose metric was learnt without that lot."""
        examples, space, seed = self.examples, self.space, self.settings.seed
        if space.embedding is None:
            yield self.panel, examples.sample(most_rows, seed)
        elif space.unseen is not None:
            yield self.panel, space.unseen[:most_rows]
        else:
            for fold in np.array_split(np.random.default_rng(seed).permutation(len(examples)), _FOLDS):
                if most_rows > 0:
                    others = examples.rows(np.delete(np.arange(len(examples)), fold))
                    relearnt = Space.learnt(self.encoder, others, self.settings, _MOST_FEATURES)
                    yield Panel(relearnt, examples, self.settings), fold[:most_rows]
                most_rows -= len(fold)

    def held_out(self, most_rows: int) -> Iterator[tuple[Ints, Hearing]]:
        """The rows of `trials` in blocks, heard as if they were new."""
        for panel, rows in self.trials(most_rows):
            yield from panel.hear_own(rows, min(self.choice.k, len(self.examples) - 1))

    def importances(self) -> Floats:
        """Each used column's share of the distance between rows drawn at random."""
        pairs = np.random.default_rng(self.settings.seed).integers(len(self.examples), size=(2, _PAIRS))
        totals: Floats = self.space.gaps(*map(self.examples.table.rows, pairs)).sum(axis=0)
        return totals / (float(totals.sum()) or 1.0)

    def _loses_to_learning(self, examples: Examples) -> bool:
        """Whether a metric learnt from some of the rows beats this model, which has them all, on rows held out."""
        count = min(_CONTEST_JUDGES, len(examples) // 4)
        budget = max(_CONTEST_ROWS, _CONTEST_CELLS // len(examples.table.kinds))
        drawn = np.random.default_rng(self.settings.seed).permutation(len(examples))
        judges, pupils = drawn[:count], examples.rows(drawn[count : count + budget])
        if self.choice.k >= len(pupils) and not self.settings.are_auto("k"):
            return False
        encoder = self.settings.encoder(pupils.table, keep_unit=False)
        rival = Predictor(pupils, self.settings, encoder, _CONTEST_FEATURES)

        own = self.panel.own_losses(judges, self.choice)
        gains = own.copy()
        for positions, queries, hearing in rival.hear(examples.table.rows(judges), rival.choice.k):
            gains[positions] -= hearing.take(queries).losses(rival.choice, examples.targets[judges[positions]])
        return bool(gains.mean() > max(_WINNING_MARGIN * own.mean(), _WINNING_ERRORS * gains.std() / count**0.5))
