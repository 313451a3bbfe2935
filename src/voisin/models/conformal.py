"""Knowing when not to know: sets, intervals and novelty, by ranking a new row's score among the training rows'.

This is conformal prediction (Vovk, Gammerman and Shafer 2005). The training rows are scored as if they were new:
without their own vote, under a metric learnt without them. Levels hold on average, over rows like the training rows.
"""

from dataclasses import replace
from numbers import Real
from typing import Self

import numpy as np

from voisin._core.arrays import Array, Floats
from voisin.models.panel import Choice, Hearing, Panel
from voisin.models.predictor import Predictor
from voisin.models.space import Space
from voisin.rules import ROUNDING
from voisin.table import Table

# Training rows that are scored. With so many, a level of 90% is off by half a point.
_CALIBRATION_ROWS = 4000

# Among equal shares of the vote, a distant query's is the less sure. Without this, ties would swell the sets.
_DOUBT = 1e-6

# The neighbours that novelty averages over, unless k is stated: enough to smooth, few enough to see a small gap.
_NOVELTY_K = 5


class Sets:
    """The classes whose share of the vote is not unusually low for a true class."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self._scores = np.concatenate(
            [
                self._unlikeliness(hearing, predictor.choice)[np.arange(len(rows)), predictor.examples.targets[rows]]
                for rows, hearing in predictor.held_out(_CALIBRATION_ROWS)
            ]
        )

    def predict(self, table: Table, coverage: float) -> Array:
        limit = _quantile(self._scores, coverage) + ROUNDING
        sets = np.empty((len(table), self._predictor.panel.rule.width), bool)
        return self._predictor.fill(sets, table, lambda hearing, choice: self._unlikeliness(hearing, choice) <= limit)

    @staticmethod
    def _unlikeliness(hearing: Hearing, choice: Choice) -> Floats:
        shares, nearest = hearing.probabilities(choice), hearing.voters.distances[:, :1]
        scores: Floats = 1 - shares + _DOUBT * (2 * shares - 1) * np.log1p(nearest.clip(max=1e300))
        return scores


class Spread:
    """The weighted standard deviation of the voters' targets."""

    def __init__(self, panel: Panel) -> None:
        centred = panel.examples.targets - np.median(panel.examples.targets)
        self._first, self._second = panel.mean_of(centred), panel.mean_of(centred**2)

    @classmethod
    def of(cls, predictor: Predictor) -> Self:
        return cls(predictor.panel)

    def __call__(self, hearing: Hearing, choice: Choice) -> Floats:
        voters = hearing.weighted(choice)
        variances: Floats = self._second.predict(voters) - self._first.predict(voters) ** 2
        return np.sqrt(np.maximum(variances, 0.0))


class Intervals:
    """A prediction, give or take a multiple of its voters' spread. The usual spread is added, as a few may agree."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor, self._spread = predictor, Spread(predictor.panel)
        errors, spreads, choice = [], [], predictor.choice
        for rows, hearing in predictor.held_out(_CALIBRATION_ROWS):
            errors.append(np.abs(hearing.predict(choice) - predictor.examples.targets[rows]))
            spreads.append(Spread(hearing.panel)(hearing, choice))
        self._usual = float(np.concatenate(spreads).mean()) or 1.0
        self._scores = np.concatenate(errors) / (np.concatenate(spreads) + self._usual)

    def predict(self, table: Table, coverage: float) -> Floats:
        multiple = _quantile(self._scores, coverage) * (1 + ROUNDING)

        def bounds(hearing: Hearing, choice: Choice) -> Floats:
            margins = multiple * (self._spread(hearing, choice) + self._usual)
            return hearing.predict(choice)[:, None] + np.outer(margins, [-1, 1])

        return self._predictor.fill(np.empty((len(table), 2)), table, bounds)


class Novelty:
    """The mean distance to the nearest training rows, as a p-value. It divides by nothing, so copies do no harm.

    Learnt weights are left out: a column that does not tell the known targets apart may be the one that marks a
    stranger. For the same reason the automatic distance is Euclidean, in which one large gap stands out.
    """

    def __init__(self, predictor: Predictor) -> None:
        examples, settings = predictor.examples, replace(predictor.settings, local="mean")
        space = Space(predictor.encoder, "euclidean" if settings.are_auto("metric") else settings.metric)
        same = predictor.space.embedding is None and predictor.space.metric == space.metric
        self._panel = predictor.panel if same else Panel(space, examples, settings)
        self._k = min(_NOVELTY_K if settings.are_auto("k") else predictor.choice.k, len(examples) - 1)
        own = self._panel.hear_own(examples.sample(_CALIBRATION_ROWS, settings.seed), self._k)
        self._scores = np.sort(np.concatenate([self._remoteness(hearing) for _, hearing in own]))

    def p_values(self, table: Table) -> Floats:
        scores = np.empty(len(table))
        for positions, queries, hearing in self._panel.hear(table, self._k):
            scores[positions] = self._remoteness(hearing)[queries]
        as_remote = len(self._scores) - np.searchsorted(self._scores, scores * (1 - ROUNDING))
        return (1 + as_remote) / (1 + len(self._scores))

    def _remoteness(self, hearing: Hearing) -> Floats:
        voters = hearing.voters
        votes = voters.weights if voters.sizes is None else voters.weights * voters.sizes
        means: Floats = (votes * np.where(votes > 0, voters.distances, 0)).sum(axis=1) / self._k
        return means


def _quantile(scores: Floats, coverage: float) -> float:
    """The score that a new row stays within with this probability; infinite if there are too few scores to say."""
    if isinstance(coverage, bool) or not isinstance(coverage, Real) or not 0 < coverage < 1:
        raise ValueError(f"coverage must lie between 0 and 1, as 0.9 does, not {coverage!r}")
    rank = int(np.ceil((len(scores) + 1) * coverage * (1 - ROUNDING)))
    return float(np.partition(scores, rank - 1)[rank - 1]) if rank <= len(scores) else np.inf
