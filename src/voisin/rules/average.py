"""Regression: the weighted mean and the weighted median of the voters' targets."""

import numpy as np

from voisin._core.arrays import Floats, Ints
from voisin.rules.sites import Sites
from voisin.rules.voters import ROUNDING, Voters


class Mean:
    width = 1

    def __init__(self, targets: Floats, sites: Sites | None) -> None:
        self.targets = targets
        self._sums = targets if sites is None else np.bincount(sites.of_row, targets)

    def predict(self, voters: Voters) -> Floats:
        sums: Floats = np.einsum("ij,ij->i", voters.weights, self._sums[voters.sites])
        if voters.left_out is not None:
            sums -= voters.left_out_weight() * self.targets[voters.left_out]
        return sums / voters.total_weight()

    def loss(self, voters: Voters, rows: Ints) -> float:
        """The summed squared error on these training rows."""
        return float(np.square(self.predict(voters) - self.targets[rows]).sum())


class Median:
    """The target with half the weight on either side; the midpoint, when the halves meet between two.

    It is found by bisection on the targets' ranks, which never lists the rows of a site.
    """

    width = 1

    def __init__(self, targets: Floats, sites: Sites | None) -> None:
        self._values, self._ranks = np.unique(targets, return_inverse=True)
        if sites is not None:
            self._by_site = np.sort(sites.of_row * len(self._values) + self._ranks)
            self._starts = sites.sizes.cumsum() - sites.sizes

    def predict(self, voters: Voters) -> Floats:
        half = voters.total_weight() / 2
        low, high = (self._first_past(voters, half * (1 + slack)) for slack in (-ROUNDING, ROUNDING))
        return (low + high) / 2

    def loss(self, voters: Voters, rows: Ints) -> float:
        """The summed absolute error on these training rows."""
        return float(np.abs(self.predict(voters) - self._values[self._ranks[rows]]).sum())

    def _first_past(self, voters: Voters, weight: Floats) -> Floats:
        """The smallest target such that the voters up to it weigh more than `weight`."""
        rank = np.zeros(len(voters), np.int64)
        for bit in reversed(range((len(self._values) - 1).bit_length())):
            trial = np.minimum(rank + (1 << bit), len(self._values) - 1)
            rank = np.where(self._weight_below(voters, trial) <= weight, trial, rank)
        return self._values[rank]

    def _weight_below(self, voters: Voters, rank: Ints) -> Floats:
        if voters.sizes is None:
            below = self._ranks[voters.sites] < rank[:, None]
        else:
            ends = np.searchsorted(self._by_site, voters.sites * len(self._values) + rank[:, None])
            below = ends - self._starts[voters.sites]
        weight: Floats = np.einsum("ij,ij->i", voters.weights, below)
        if voters.left_out is not None:
            weight -= voters.left_out_weight() * (self._ranks[voters.left_out] < rank)
        return weight


AVERAGES: dict[str, type[Mean | Median]] = {"mean": Mean, "median": Median}
