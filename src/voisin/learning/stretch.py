"""What is learnt: how far to stretch each axis, and each piece of a number's axis.

A piece's slope is the exponential of three parameters: one for the whole space, one for its group of axes, and
one of its own. Slopes are positive, so a column keeps its order, but a threshold can open into a wide gap while
the values on either side of it close up.
"""

from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np

from voisin._core.arrays import Array, Floats, Ints
from voisin.learning.trend import quantile_knots

# A number has up to this many pieces, each with this many rows at least.
_PIECES = 12
_ROWS_PER_PIECE = 100

# At the start, rows at random are this far apart for each root of a group: a vote then rests on tens of rows.
_FIRST_SIZE = 4.0

# Priors, in units of log likelihood. That on groups is quadratic near zero and linear beyond, so that a few
# columns may outweigh all the rest. Pieces are held to their column, and to the pieces beside them.
_GROUP_PRIOR = 3.0
_PIECE_PRIOR = 2.0
_SMOOTHNESS_PRIOR = 1.0


class Stretch:
    """The pieces of all axes, end to end. The first axes are `numbers`; each of `widths` is a group of straight ones.

    Attributes
    ----------
    start
        The parameters to start from.
    groups, own
        Which parameters belong to groups, and which to single pieces.
    """

    def __init__(self, numbers: Floats, widths: Sequence[int], bend: bool) -> None:
        pieces = int(np.clip(len(numbers) // _ROWS_PER_PIECE, 2, _PIECES)) if bend else 1
        self._knots = [quantile_knots(values, pieces) for values in numbers.T]
        straight = [np.ones(1)] * sum(widths)
        lengths = [np.diff(knots) for knots in self._knots] + straight
        self._lengths, counts = np.concatenate(lengths), np.array([len(axis) for axis in lengths])
        self._base = np.concatenate([*map(_half_ranked, numbers.T, self._knots), *straight])

        self._axis = np.arange(len(counts)).repeat(counts)
        self._first, self._last = counts.cumsum() - counts, counts.cumsum() - 1
        sizes = [1] * len(self._knots) + list(widths)
        self._group = np.arange(len(sizes)).repeat(sizes)[self._axis]
        self._bends = (counts > 1)[self._axis]
        self._adjoins = np.diff(self._axis) == 0

        self.groups = slice(1, 1 + len(sizes))
        self.own = slice(self.groups.stop, self.groups.stop + len(self._axis))
        self.start = np.zeros(self.own.stop)
        self.start[0] = np.log(_FIRST_SIZE / np.sqrt(len(sizes)))

    def locate(self, values: Floats) -> tuple[Array, Floats]:
        """The piece that each value lies in, and how far into it. The outer pieces have no end."""
        pieces, offsets = np.tile(self._first.astype(np.uint32), (len(values), 1)), values.copy()
        for axis, knots in enumerate(self._knots):
            if len(knots) > 2:
                found = np.searchsorted(knots[1:-1], values[:, axis])
                pieces[:, axis] += found.astype(np.uint32)
                offsets[:, axis] -= knots[found]
        return pieces, offsets

    def lines(self, parameters: Floats) -> tuple[Floats, Floats]:
        """The coordinate at which each piece begins, and its slope."""
        size, groups, own = self._split(parameters)
        slopes = self._base * np.exp(size + groups[self._group] + own * self._bends)
        before = np.append(0, (slopes * self._lengths).cumsum()[:-1])
        return before - before[self._first][self._axis], slopes

    def apply(self, parameters: Floats, pieces: Ints, offsets: Floats) -> Floats:
        origins, slopes = self.lines(parameters)
        return origins[pieces] + slopes[pieces] * offsets

    def spreads(self, points: Floats) -> Floats:
        """How much each group adds to the distance between these points, roughly."""
        deviations = np.abs(points - points.mean(axis=0)).mean(axis=0)
        return np.bincount(self._group[self._first], deviations).astype(np.float64)

    def without(self, groups: Ints) -> Self:
        """The same, with these groups flattened to nothing."""
        flattened = copy(self)
        flattened._base = np.where(np.isin(self._group, groups), 0, self._base)
        return flattened

    def gradient(self, slopes: Floats, by_origin: Floats, by_slope: Floats) -> Floats:
        """The chain rule, back through `lines`. A slope also moves the origins of the pieces after it."""
        so_far = by_origin.cumsum()
        by_piece = (by_slope + (so_far[self._last][self._axis] - so_far) * self._lengths) * slopes
        return np.concatenate([[by_piece.sum()], np.bincount(self._group, by_piece), by_piece * self._bends])

    def penalty(self, parameters: Floats) -> tuple[float, Floats]:
        """Minus the logarithm of the prior, and its gradient."""
        _, groups, own = self._split(parameters)
        norms, kinks = np.hypot(1, groups), np.diff(own) * self._adjoins
        value = 2 * _GROUP_PRIOR * (norms - 1).sum() + _PIECE_PRIOR * own @ own + _SMOOTHNESS_PRIOR * kinks @ kinks
        by_own = _PIECE_PRIOR * own - _SMOOTHNESS_PRIOR * np.diff(kinks, prepend=0, append=0)
        return float(value), 2 * np.concatenate([[0], _GROUP_PRIOR * groups / norms, by_own])

    def _split(self, parameters: Floats) -> tuple[float, Floats, Floats]:
        return parameters[0], parameters[self.groups], parameters[self.own]


def _half_ranked(values: Floats, knots: Floats) -> Floats:
    """Slopes halfway between leaving a column as it is and ranking it, at a deviation of 1."""
    if len(knots) == 2:
        return np.ones(1)
    roots = np.sqrt(np.diff(knots))
    slopes: Floats = 1 / roots / np.interp(values, knots, np.append(0, roots.cumsum())).std()
    return slopes
