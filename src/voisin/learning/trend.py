"""The additive trend: the target as a sum of one curve for each number and one level for each category.

It is a ridge regression on piecewise linear terms. Each column's penalty is set by the evidence for it (MacKay,
"Bayesian interpolation", 1992), so that useless columns and needless bends fade out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from voisin._core.arrays import Array, Floats, Ints
from voisin.learning.sample import Sample
from voisin.table import Features

# A curve has up to this many pieces, each with this many rows at least.
_CURVE_PIECES = 6
_ROWS_PER_CURVE_PIECE = 30

# The cost is cubic in the terms: curves get this many between them, and so do categories.
_TERMS = 300

_EVIDENCE_UPDATES = 4

# How many columns' worth of belief there is that a column matters as much as others of its kind.
_POOLING = 2.0

# A category's mean is taken with this many more rows, all at the overall mean.
_PRIOR_ROWS = 10

# With many classes, only the leading directions of the trend, and of a column's positions, become axes.
_SCORE_AXES = 8
_POSITION_AXES = 2

# The kinds of term, and the penalty that each starts from, in rows.
_SLOPE, _BENDS, _LEVELS = range(3)
_FIRST_PENALTIES = np.array([10.0, 30.0, 10.0])


@dataclass(frozen=True)
class Trend:
    """Tables with a column for each axis that the targets give rise to.

    Attributes
    ----------
    knots, curves
        Each number's effect on the scores. A curve is flat beyond its knots.
    levels
        Each category's effect on the scores.
    positions
        For columns of three categories or more, each one's mean target.
    """

    knots: Sequence[Floats]
    curves: Sequence[Floats]
    levels: Sequence[Floats]
    positions: dict[int, Floats]

    def effects(self, features: Features) -> Iterator[Floats]:
        """What each feature adds to each row's scores. Unlike a matrix product, this rounds equal rows alike."""
        for values, knots, curve in zip(features.numbers.T, self.knots, self.curves, strict=True):
            yield np.column_stack([np.interp(values, knots, heights) for heights in curve.T])
        for slots, levels in zip(features.slots.T, self.levels, strict=True):
            yield levels[slots]

    def scores(self, features: Features) -> Floats:
        return np.asarray(sum(self.effects(features)))


class Trends:
    """Fits the trend of a sample, with or without some of its rows, always on the same axes.

    Attributes
    ----------
    whole
        The trend of all the rows.
    unit
        A numeric target's trend, in its deviations, is the first score times this.
    """

    def __init__(self, sample: Sample) -> None:
        self._features = features = sample.features
        self._responses = sample.responses
        pieces = min(_CURVE_PIECES, _TERMS // max(features.numbers.shape[1], 1), len(sample) // _ROWS_PER_CURVE_PIECE)
        self._knots = [quantile_knots(values, max(pieces, 1)) for values in features.numbers.T]

        # Columns of very many categories have no terms: they are fitted to what the others leave over.
        sizes = np.array([len(corners) for corners in features.corners], np.int64)
        order = np.argsort(sizes, kind="stable")
        fits = {j for j in order[sizes[order].cumsum() <= _TERMS].tolist() if _is_one_hot(features.corners[j])}
        self._deferred = [j for j in range(len(sizes)) if j not in fits]
        tables = [corners if j in fits else corners[:, :0] for j, corners in enumerate(features.corners)]
        self._tables = [_curve_terms(knots, knots) for knots in self._knots] + tables

        groups = []  # of terms that share a penalty
        for table in self._tables[: len(self._knots)]:
            groups += [(_SLOPE, 1), (_BENDS, table.shape[1] - 1)]
        groups += [(_SLOPE if table.shape[1] == 1 else _LEVELS, table.shape[1]) for table in tables]
        kinds, widths = np.array(groups).T
        self._kinds, self._groups = kinds[widths > 0], np.arange(np.count_nonzero(widths)).repeat(widths[widths > 0])

        terms = [_curve_terms(values, knots) for values, knots in zip(features.numbers.T, self._knots, strict=True)]
        terms += [table[slots] for slots, table in zip(features.slots.T, tables, strict=True)]
        self._design = np.hstack([*terms, np.zeros((len(sample), 1))])
        self._design -= self._design.mean(axis=0)
        self._design[:, -1] = 1
        self._gram, self._moments = self._design.T @ self._design, self._design.T @ self._responses

        plain = self._fit(np.arange(0))
        self._score_axes = _leading_axes(plain.scores(features), _SCORE_AXES)
        self._position_axes = {
            j: _leading_axes(means[features.slots[:, j]], _POSITION_AXES) for j, means in plain.positions.items()
        }
        self.whole, self.unit = self._turned(plain), float(1 / (self._score_axes[0, 0] or 1))

    def without(self, rows: Ints) -> Trend:
        return self._turned(self._fit(rows))

    def _fit(self, left_out: Ints) -> Trend:
        kept = np.delete(np.arange(len(self._design)), left_out)
        design, responses, slots = self._design[left_out], self._responses[kept], self._features.slots[kept]
        moments = self._moments - design.T @ self._responses[left_out]
        coefficients = self._ridge(self._gram - design.T @ design, moments, responses)
        parts = np.split(coefficients, np.cumsum([table.shape[1] for table in self._tables]))
        effects = [table @ part for table, part in zip(self._tables, parts[:-1], strict=True)]
        curves, levels = effects[: len(self._knots)], effects[len(self._knots) :]

        if self._deferred:
            residuals = responses - (self._design @ coefficients)[kept]
            for j in self._deferred:
                levels[j] = _shrunk_means(slots[:, j], residuals, len(levels[j]))
                residuals -= levels[j][slots[:, j]]
        sizes = {j: len(table) for j, table in enumerate(levels) if len(table) > 3}
        positions = {j: _shrunk_means(slots[:, j], responses, size) for j, size in sizes.items()}
        return Trend(self._knots, curves, levels, positions)

    def _ridge(self, gram: Floats, moments: Floats, responses: Floats) -> Floats:
        """The coefficients of the terms, and last the intercept."""
        groups, kinds, (rows, outputs) = self._groups, self._kinds, responses.shape
        penalties, energy = _FIRST_PENALTIES[kinds], float(np.square(responses).sum())

        def pooled(by_group: Array) -> Array:
            means: Array = np.bincount(kinds, by_group)[kinds] / np.bincount(kinds)[kinds]
            return means * (_POOLING / int(outputs))

        for update in range(_EVIDENCE_UPDATES + 1):
            diagonal = np.append(penalties[groups], 0)
            factor, _ = lapack.dpotrf(gram + np.diag(diagonal + 1e-12 * gram.diagonal()), lower=True)
            inverse, _ = lapack.dtrtri(factor, lower=True, overwrite_c=True)
            coefficients: Floats = inverse.T @ (inverse @ moments)
            if update == _EVIDENCE_UPDATES or not len(groups):
                break
            freedom = np.bincount(groups, (1 - diagonal * np.einsum("ij,ij->j", inverse, inverse))[:-1]).clip(0)
            squares = np.bincount(groups, np.square(coefficients[:-1]).mean(axis=1))
            misfit = energy - np.vdot(coefficients, 2 * moments - gram @ coefficients)
            noise = max(misfit, 1e-6 * energy) / outputs / max(rows - freedom.sum() - 1, 1)
            penalties = (noise * (freedom + pooled(freedom)) / (squares + pooled(squares) + 1e-30)).clip(1e-2, 1e6)
        return coefficients

    def _turned(self, trend: Trend) -> Trend:
        curves, levels = ([table @ self._score_axes for table in tables] for tables in (trend.curves, trend.levels))
        positions = {j: trend.positions[j] @ axes for j, axes in self._position_axes.items()}
        return Trend(trend.knots, curves, levels, positions)


def quantile_knots(values: Floats, pieces: int) -> Floats:
    """Two or more rising knots, which cut the values into at most `pieces` pieces of about equal counts."""
    knots = np.unique(np.sort(values)[np.linspace(0, len(values) - 1, pieces + 1).round().astype(np.int64)])
    return knots if len(knots) > 1 else np.append(knots, knots + 1)


def _is_one_hot(corners: Floats) -> bool:
    return len(corners) <= len(corners.T) + 2


def _curve_terms(values: Floats, knots: Floats) -> Floats:
    """A slope, and if there are several pieces, a ramp across each."""
    if len(knots) == 2:
        return values[:, None]
    return np.column_stack([values, ((values[:, None] - knots[:-1]) / np.diff(knots)).clip(0, 1)])


def _shrunk_means(slots: Ints, responses: Floats, size: int) -> Floats:
    sums = np.column_stack([np.bincount(slots, column, size) for column in (responses - responses.mean(axis=0)).T])
    means: Floats = sums / (np.bincount(slots, minlength=size)[:, None] + _PRIOR_ROWS)
    return means


def _leading_axes(values: Floats, most: int) -> Floats:
    """The projection on the principal axes, scaled so that the first has a deviation of 1, or 0 if it is flat."""
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(values, rowvar=False)))
    count = min(most, max(len(variances) - 1, 1))  # the shares of the classes sum to 1
    scaled: Floats = axes[:, ::-1][:, :count] * (variances[-1] ** -0.5 if variances[-1] > 1e-18 else 0)
    return scaled
