"""A learnt map from features to points, between which Manhattan distance predicts the target.

Its axes are the numbers, the corners of the categories, and two kinds that come from the targets: the position
of each category, and the scores of the trend. Those would let a row find its own target. So the rows are dealt
into folds, and a row is only ever predicted on axes that were fitted without its fold.
"""

from dataclasses import dataclass, replace
from functools import cache
from itertools import cycle, islice, repeat
from typing import Self

import numpy as np

from voisin._core.arrays import Array, Floats, Ints
from voisin.learning.blas import one_blas_thread
from voisin.learning.descent import View, descend
from voisin.learning.relevance import most_relevant
from voisin.learning.sample import Sample
from voisin.learning.stretch import Stretch
from voisin.learning.trend import Trend, Trends
from voisin.table import Features

_FOLDS = 5

# Rows predicted in each round. More find faint interactions sooner, at a cost in proportion.
_ANCHORS = 3000

# An axis is dropped if its deviation is below this, which changes a typical vote by 2%.
_NEGLIGIBLE = 0.02


@dataclass(frozen=True)
class Embedding:
    """The map. `numeric` and `categorical` pick its features, and `kept` those of its axes that matter."""

    numeric: Ints
    categorical: Ints
    trend: Trend
    trend_unit: float
    stretch: Stretch
    parameters: Floats
    kept: Array

    def place(self, features: Features) -> tuple[Floats, Floats]:
        """The points, and the trend of a numeric target at each, in its units and up to a constant."""
        blocks = _axes(features.select(slice(None), self.numeric, self.categorical), self.trend)
        points = self.stretch.apply(self.parameters, *self.stretch.locate(np.hstack(blocks)))
        return points.compress(self.kept, axis=1), blocks[-1][:, 0] * self.trend_unit

    def effects(self, features: Features) -> Floats:
        """What each of the given features adds to each score of the trend: (rows, features, scores)."""
        found = np.stack(list(self.trend.effects(features.select(slice(None), self.numeric, self.categorical))), axis=1)
        effects = np.zeros((len(found), features.numbers.shape[1] + len(features.corners), found.shape[2]))
        effects[:, np.append(self.numeric, features.numbers.shape[1] + self.categorical)] = found
        return effects

    def sources(self, features: Features) -> Ints:
        """For each axis, which of the given features it comes from; for the scores, -1, -2 and so on."""
        *blocks, scores = _axes(features.select(slice(0), self.numeric, self.categorical), self.trend)
        categories = features.numbers.shape[1] + np.append(self.categorical, self.categorical[[*self.trend.positions]])
        spread = categories.repeat([block.shape[1] for block in blocks[1:]])
        sources: Ints = np.concatenate([self.numeric, spread, -1 - np.arange(scores.shape[1])])[self.kept]
        return sources

    def with_trend(self, trend: Trend) -> Self:
        return replace(self, trend=trend)


def learn_embedding(
    features: Features, targets: Array, *, bend: bool, correct: bool, most_features: int, seed: int, threads: int | None
) -> tuple[Embedding, list[tuple[Ints, Embedding]]]:
    """The embedding; and some folds of the rows, each with the embedding on which to predict it.

    Parameters
    ----------
    targets
        Floats, or class numbers.
    bend
        Whether numbers may be stretched unevenly.
    correct
        Whether predictions will be corrected by the trend.
    most_features
        Any beyond this many are screened out first.
    """
    with one_blas_thread():
        sample = Sample.of(features, targets, seed)
        if len(sample.numeric) + len(sample.categorical) > most_features:
            sample = sample.only(most_relevant(sample, most_features, threads))
        trends = Trends(sample)
        numbers, *others = blocks = _axes(sample.features, trends.whole)
        stretch = Stretch(numbers, [block.shape[1] for block in others], bend)

        @cache
        def fold(number: int) -> tuple[Trend, View]:
            anchors = np.arange(number, len(sample), _FOLDS)[:_ANCHORS]
            trend = trends.without(anchors)
            axes = _axes(sample.features, trend)
            return trend, View(anchors, *stretch.locate(np.hstack(axes)), axes[-1][:, 0] * trends.unit)

        # The folds take turns, as many at a time as have enough anchors between them.
        folds, at_a_time = map(fold, cycle(range(_FOLDS))), min(_FOLDS, -(-_ANCHORS * _FOLDS // len(sample)))
        views = ([view for _, view in islice(folds, at_a_time)] for _ in repeat(None))
        stretch, parameters = descend(sample, stretch, views, correct, threads)
        spreads = stretch.apply(parameters, *stretch.locate(np.hstack(blocks))).std(axis=0)
        kept = spreads >= min(_NEGLIGIBLE, spreads.max() / 10)
        unit = trends.unit * (sample.unit or 0.0)
        embedding = Embedding(sample.numeric, sample.categorical, trends.whole, unit, stretch, parameters, kept)
        return embedding, [
            (sample.rows[view.anchors], embedding.with_trend(trend)) for trend, view in islice(folds, at_a_time)
        ]


def _axes(features: Features, trend: Trend) -> list[Floats]:
    """The axes before they are stretched: the numbers, then groups that share a weight, the scores last."""
    corners = [table[slots] for table, slots in zip(features.corners, features.slots.T, strict=True)]
    positions = [table[features.slots[:, j]] for j, table in trend.positions.items()]
    return [features.numbers, *corners, *positions, trend.scores(features)]
