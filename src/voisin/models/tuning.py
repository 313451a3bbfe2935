"""The choice of k and of the kernel, from one leave-one-out search.

The voters for the largest k contain those for every smaller one, so each candidate costs only a recount.
"""

from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from voisin._core.arrays import Array, Floats
from voisin._core.checks import choose, whole_number
from voisin.rules import KERNELS, ROUNDING, Electorate, Gaussian, Kernel, Mean, Median, UserKernel, Vote

Rule = Vote | Mean | Median
Weights = str | Callable[[Floats], Any]

# Error changes slowly with k once it is large, and seldom falls beyond 100.
_KS = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20, 25, 32, 45, 64, 100)

# The kernels that "auto" tries, simplest first.
_AUTOMATIC_KERNELS = ("uniform", "inverse", "inverse_square", "gaussian")

# Gaussian bandwidths to try, as multiples of the typical distance to the tenth neighbour.
_BANDWIDTHS = (1.0, 0.7, 0.5, 0.35, 0.25, 0.18)
_BANDWIDTH_NEIGHBOUR = 10

# Rows that are left out in turn. Candidates are compared on the same rows, so a sample ranks them well.
_ANCHORS = 3000

# Fewer rows are left out when they would have more voters, or classes, than this between them.
_ANCHOR_CELLS = 1_000_000
_FEWEST_ANCHORS = 100


class Choice(NamedTuple):
    k: int
    weights: Weights
    bandwidth: float | None

    def kernel(self) -> Kernel:
        if callable(self.weights):
            return UserKernel(self.weights)
        return KERNELS[self.weights] if self.bandwidth is None else Gaussian(self.bandwidth)


class Candidates:
    """The values of k, weights and bandwidth that the settings leave open, for a table of `rows` rows."""

    def __init__(self, k: int | str, weights: Weights, bandwidth: float | str, rows: int) -> None:
        self._rows = rows
        if isinstance(k, str) and k == "auto":
            self._ks = [k for k in _KS if k < rows] or [1]
        else:
            self._ks = [whole_number("k", k)]
            if self._ks[0] > rows:
                raise ValueError(f"k={k} is more than the number of training rows (n_samples={rows})")
        named = {"auto": _AUTOMATIC_KERNELS} | {name: (name,) for name in (*KERNELS, "gaussian")}
        self._weights: Sequence[Weights] = [weights] if callable(weights) else choose("weights", weights, named)
        self._bandwidth = None if bandwidth == "auto" else _positive("bandwidth", bandwidth)
        if self._bandwidth is not None:
            if "gaussian" not in self._weights:
                raise ValueError(f"bandwidth={bandwidth} needs weights='gaussian', not {weights!r}")
            self._weights = ["gaussian"]

    def best(self, points: Array, electorate: Electorate, rule: Rule, seed: int) -> Choice:
        """The candidate of least leave-one-out loss; among equals, the smallest k and the simplest kernel."""
        choices = self._choices(typical_distance=1.0)
        if len(choices) == 1 or self._rows == 1:
            return choices[0]
        most = min(self._ks[-1], self._rows - 1)
        count = np.clip(_ANCHOR_CELLS // max(most, rule.width), _FEWEST_ANCHORS, _ANCHORS)
        anchors = np.random.default_rng(seed).choice(self._rows, min(count, self._rows), replace=False)

        losses = np.zeros(len(choices))
        blocks = electorate.voters(points[anchors], most, left_out=anchors, answer_width=rule.width)
        for number, (positions, voters) in enumerate(blocks):
            if number == 0:
                choices = self._choices(_typical(voters.reach(min(most, _BANDWIDTH_NEIGHBOUR))))
            nearest = {k: voters.nearest(min(k, most)) for k in self._ks}
            losses += [rule.loss(nearest[c.k].weighted(c.kernel()), anchors[positions]) for c in choices]
        return choices[np.argmax(losses <= losses.min() * (1 + ROUNDING))]

    def _choices(self, typical_distance: float) -> list[Choice]:
        bandwidths = [self._bandwidth] if self._bandwidth else [typical_distance * h for h in _BANDWIDTHS]
        return [
            Choice(k, weights, bandwidth)
            for k in self._ks
            for weights in self._weights
            for bandwidth in (bandwidths if weights == "gaussian" else [None])
        ]


def _typical(distances: Floats) -> float:
    positive = distances[distances > 0]
    return float(np.median(positive)) if len(positive) else 1.0


def _positive(parameter: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < np.inf:
        raise ValueError(f"{parameter} must be 'auto' or a positive number, got {value!r}")
    return float(value)
