"""Kernels: how much a voter weighs, given its distance.

A kernel maps distances, one query a row and nearest first, to weights. Only their ratios within a row
matter, so the built-in kernels give the nearest voter a weight of 1 and can neither overflow nor vanish.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from voisin._core.arrays import Floats

Kernel = Callable[[Floats], Floats]


def uniform(distances: Floats) -> Floats:
    return np.broadcast_to(1.0, distances.shape)


def inverse(distances: Floats) -> Floats:
    """1/d. Voters at distance zero, if any, vote alone."""
    weights: Floats = np.divide(distances[:, :1], distances, out=np.ones_like(distances), where=distances > 0)
    return weights


def inverse_square(distances: Floats) -> Floats:
    """1/d². Voters at distance zero, if any, vote alone."""
    return inverse(distances) ** 2


def inverse_one_plus(distances: Floats) -> Floats:
    """1/(1+d)."""
    return inverse(1 + distances)


@dataclass(frozen=True)
class Gaussian:
    """exp(-d²/2h²), shifted by the nearest distance so that it does not underflow far from the data."""

    bandwidth: float

    def __call__(self, distances: Floats) -> Floats:
        nearest = distances[:, :1]
        with np.errstate(over="ignore", under="ignore"):
            excess = (distances - nearest) * (distances + nearest) / self.bandwidth / self.bandwidth
            return np.exp(-excess / 2)


@dataclass(frozen=True)
class Exponential:
    """exp(-d/h)."""

    bandwidth: float

    def __call__(self, distances: Floats) -> Floats:
        with np.errstate(over="ignore", under="ignore"):
            return np.exp((distances[:, :1] - distances) / self.bandwidth)


@dataclass(frozen=True)
class MatchesFirst:
    """Another kernel, except that voters at distance zero, if any, vote alone."""

    kernel: Kernel

    def __call__(self, distances: Floats) -> Floats:
        return np.where(distances[:, :1] == 0, distances == 0, self.kernel(distances))


@dataclass(frozen=True)
class UserKernel:
    """A user's function of an array of distances. Voters that it gives an infinite weight vote alone."""

    function: Callable[[Floats], ArrayLike]

    def __call__(self, distances: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            weights = np.asarray(self.function(distances.copy()), dtype=np.float64)
        if weights.shape not in ((), distances.shape):
            raise ValueError(
                f"weights must return one weight for each distance: got shape {weights.shape} "
                f"for distances of shape {distances.shape}"
            )
        weights = np.broadcast_to(weights, distances.shape)
        invalid = ~(weights >= 0)
        if invalid.any():
            raise ValueError(
                f"weights returned {weights[invalid][0]} for the distance {distances[invalid][0]}; "
                "a weight must be zero or more"
            )
        infinite = np.isinf(weights)
        return np.where(infinite.any(axis=1, keepdims=True), infinite, weights)


KERNELS: dict[str, Kernel] = {
    "uniform": uniform,
    "inverse": inverse,
    "inverse_square": inverse_square,
    "inverse_one_plus": inverse_one_plus,
}

KERNELS_BY_BANDWIDTH: dict[str, Callable[[float], Kernel]] = {"exponential": Exponential, "gaussian": Gaussian}
