"""Gradient descent on a soft leave-one-out loss, after Goldberger and others, "Neighbourhood components analysis".

Each anchor row is predicted by its neighbours, weighted by exp(-distance). The loss is smooth as long as the lists
of neighbours stand, so rounds of L-BFGS alternate with searches that bring the lists up to date.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from voisin._core.arrays import Array, Floats, Ints
from voisin.index import Index
from voisin.learning import kernels
from voisin.learning.sample import Sample
from voisin.learning.stretch import Stretch
from voisin.rules import Electorate

# Longer lists find faint interactions a little more often, and take longer to search for.
_LIST_LENGTH = 32
_STEPS_PER_ROUND = 10

# Rounds go on for as long as they lower the loss by this much a row. Finding a few interacting columns among many
# useless ones takes the most.
_FEWEST_ROUNDS = 3
_MOST_ROUNDS = 8
_WORTHWHILE_GAIN = 0.02

# In these first rounds columns stay straight: bends would fit noise before the right columns were found.
_STRAIGHT_ROUNDS = 1

# After these rounds, the prior no longer pulls back a group that has risen this far above the rest. Once the lists
# hold the right rows, they do not show what it would cost to let the wrong ones in again.
_LEVELLING_ROUNDS = 2
_PROVEN = 1.2

# How far a parameter may move in one round, before the lists no longer hold the nearest rows.
_TRUST = 2.0

# The last row of a list must be this much farther than the first, on average. Otherwise the loss could fall by
# shrinking the space until the whole list votes alike, which says nothing about any column.
_LEAST_DEPTH = 1.8

# Added to the true class's share, so that a mislabelled row has a bounded say.
_LABEL_NOISE = 0.01

# Groups are tried for removal below each of these shares of the widest. One must raise the log likelihood of the
# rows that it was fitted on by this much to stay, since even a useless one raises it a little.
_PRUNING_SHARES = (0.01, 0.02, 0.04, 0.07, 0.12, 0.2, 0.35)
_GROUP_COST = 1.0

# The loss is far steeper in the size of the space and in the trend's weight than in any one column.
_SIZE_STEP, _TREND_STEP = 0.3, 0.5


class View(NamedTuple):
    """The sample as `Stretch.locate` gives it, on axes that owe nothing to the targets of `anchors`."""

    anchors: Ints
    pieces: Array
    offsets: Floats
    trend: Floats


def descend(
    sample: Sample, stretch: Stretch, views: Iterator[Sequence[View]], correct: bool, threads: int | None
) -> tuple[Stretch, Floats]:
    """The stretch less the groups of no use, and its parameters. Each round takes the next `views`.

    If `correct`, a neighbour's target is moved by a learnt share of the difference in trend.
    """
    parameters = np.append(stretch.start, 0.5 * correct)
    for number in range(_MOST_ROUNDS):
        current = next(views)
        loss = _Loss(sample, stretch, current, parameters, threads)
        parameters = loss.lower(parameters, number, correct)
        if number + 1 >= _FEWEST_ROUNDS and loss.misfits[0] - loss.misfits[-1] < _WORTHWHILE_GAIN:
            break

    # Descent only ever shrinks a useless column, and many shrunken ones still blur the distance and slow the search.
    # The lists owe something to the columns that are dropped, so the verdict must wait for new ones.
    if len(weak := loss.weak_groups(parameters)):
        pruned = stretch.without(weak)
        trial = _Loss(sample, pruned, current, parameters, threads)
        if trial.misfit(pruned, parameters) - _GROUP_COST * len(weak) < loss.misfit(stretch, parameters):
            return pruned, trial.lower(parameters, _MOST_ROUNDS, correct)[:-1]
    return stretch, parameters[:-1]


class _Loss:
    """The loss over the neighbours that the anchors have now. The views are stacked into one set of points."""

    def __init__(
        self, sample: Sample, stretch: Stretch, views: Sequence[View], parameters: Floats, threads: int | None
    ) -> None:
        self._stretch, self._is_numeric, rows = stretch, sample.unit is not None, len(sample)
        lists = [_neighbours(stretch.apply(parameters, v.pieces, v.offsets), v.anchors, threads) for v in views]
        self._lists = np.vstack([found + number * rows for number, found in enumerate(lists)])
        self._anchors = np.concatenate([view.anchors + number * rows for number, view in enumerate(views)])
        self._pieces = np.vstack([view.pieces for view in views])
        self._offsets = np.vstack([view.offsets for view in views], dtype=np.float32)
        padding = -self._pieces.shape[1] % kernels.LANES
        self._points = np.pad(np.zeros_like(self._offsets), [(0, 0), (0, padding)])

        def gaps(by_row: Array) -> Array:
            differences: Array = by_row[self._lists] - by_row[self._anchors, None]
            return differences.astype(np.float32)

        self._target_gaps = gaps(np.tile(sample.targets, len(views)))
        self._trend_gaps = gaps(np.concatenate([view.trend for view in views]))
        self._agrees = (self._target_gaps == 0).astype(np.float32)
        self._prior_centre = np.zeros(len(parameters))
        self.misfits: list[float] = []

    def lower(self, parameters: Floats, number: int, correct: bool) -> Floats:
        """Better parameters, not far from these, in the round of this number. The last is the trend's weight."""
        groups = parameters[self._stretch.groups]
        self._prior_centre[self._stretch.groups] = groups * (groups > _PROVEN) * (number >= _LEVELLING_ROUNDS)
        bounds = parameters[:, None] + [-_TRUST, _TRUST]
        bounds[self._stretch.own] *= number >= _STRAIGHT_ROUNDS
        bounds[-1] = 0, correct
        steps = np.concatenate([[_SIZE_STEP], np.ones(len(parameters) - 2), [_TREND_STEP]])

        def in_steps(position: Floats) -> tuple[float, Floats]:
            value, gradient = self(position * steps)
            return value, gradient * steps

        options = {"maxiter": _STEPS_PER_ROUND, "maxfun": _STEPS_PER_ROUND + 3, "ftol": 1e-5}
        found = minimize(in_steps, parameters / steps, jac=True, bounds=bounds / steps[:, None], options=options)
        return np.asarray(found.x * steps)

    def weak_groups(self, parameters: Floats) -> Ints:
        """As many of the narrowest groups as these lists could best do without."""
        self._distances(self._stretch, parameters)
        spreads = self._stretch.spreads(self._points[self._anchors, : self._pieces.shape[1]].astype(np.float64))
        weakest = np.argsort(spreads, kind="stable")

        def cost(count: int) -> float:
            return self.misfit(self._stretch.without(weakest[:count]), parameters) - _GROUP_COST * count

        counts = {0, *(int(np.count_nonzero(spreads < share * spreads.max())) for share in _PRUNING_SHARES)}
        return weakest[: min(sorted(counts), key=cost)]

    def misfit(self, stretch: Stretch, parameters: Floats) -> float:
        return self._misfit(self._distances(stretch, parameters), np.float32(parameters[-1]))[0]

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        """The loss for each anchor, and its gradient."""
        count, distances = len(self._anchors), self._distances(self._stretch, parameters)
        misfit, pulls, by_trend = self._misfit(distances, np.float32(parameters[-1]))
        self.misfits.append(misfit / count)

        depth = max(float((distances[:, -1] - distances[:, 0]).mean()), 1e-6)
        shortfall = max(0.0, float(np.log(_LEAST_DEPTH / depth)))
        pulls[:, 0] += 2 * shortfall / depth
        pulls[:, -1] -= 2 * shortfall / depth

        slopes = self._stretch.lines(parameters)[1]
        forces, by_line = np.zeros_like(self._points), np.zeros((len(slopes), 2))
        kernels.propagate(self._pieces, self._offsets, self._anchors, self._lists, self._points, pulls, forces, by_line)
        penalty, gradient = self._stretch.penalty(parameters - self._prior_centre)
        gradient += self._stretch.gradient(slopes, by_line[:, 0], by_line[:, 1])
        return (misfit + penalty) / count + shortfall**2, np.append(gradient, by_trend) / count

    def _distances(self, stretch: Stretch, parameters: Floats) -> Array:
        """From each anchor to the rows on its list. This moves the points."""
        origins, slopes = (line.astype(np.float32) for line in stretch.lines(parameters))
        distances = np.empty(self._lists.shape, np.float32)
        kernels.measure(
            self._pieces, self._offsets, origins, slopes, self._anchors, self._lists, self._points, distances
        )
        return distances

    def _misfit(self, distances: Array, trend_weight: np.float32) -> tuple[float, Array, float]:
        """Minus the log likelihood of the anchors' targets, with its gradients by distance and by trend weight."""
        weights = np.exp(np.maximum(distances.min(axis=1, keepdims=True) - distances, -30))
        weights /= np.einsum("ij->i", weights)[:, None]
        votes = self._target_gaps - trend_weight * self._trend_gaps if self._is_numeric else self._agrees
        means = np.einsum("ij,ij->i", weights, votes)
        if self._is_numeric:  # the means are the errors, which are taken to be normal, of unknown variance
            variance = float(np.square(means).mean(dtype=np.float64)) + 1e-6
            misfit, by_mean = len(means) * np.log(variance) / 2, means / variance
            by_trend = -float(by_mean @ np.einsum("ij,ij->i", weights, self._trend_gaps))
        else:
            misfit, by_mean = -np.log(means + _LABEL_NOISE).sum(dtype=np.float64), -1 / (means + _LABEL_NOISE)
            by_trend = 0.0
        return float(misfit), weights * (means[:, None] - votes) * by_mean[:, None], by_trend


def _neighbours(points: Floats, anchors: Ints, threads: int | None) -> Ints:
    """Each anchor's nearest other rows. A scan needs no planning, which would cost as much as so few queries."""
    electorate = Electorate(points, False, partial(Index, metric="manhattan", method="scan", threads=threads))
    length = min(_LIST_LENGTH, len(points) - 1)
    lists = np.empty((len(anchors), length), np.int64)
    for seats, voters in electorate.voters(points[anchors], length, left_out=anchors):
        lists[seats] = voters.sites
    return lists
