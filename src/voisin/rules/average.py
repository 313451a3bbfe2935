"""Regression: the weighted mean and the weighted median of the voters' targets."""

import numpy as np

from voisin._core.arrays import Array, Floats, Ints
from voisin.rules.sites import Sites, site_sums
from voisin.rules.voters import ROUNDING, Voters


class Mean:
    """`masses`, in every rule, are the training rows' own weights, by which their votes are multiplied."""

    width = 1

    def __init__(self, targets: Floats, sites: Sites | None, masses: Floats | None = None) -> None:
        self.targets = targets
        self._row_masses = masses
        self._site_masses = None if masses is None else site_sums(masses, sites)
        self._moments = targets if masses is None else targets * masses
        self._site_moments = site_sums(self._moments, sites)

    def predict(self, voters: Voters) -> Floats:
        return voters.add_up(self._moments, self._site_moments) / self.total(voters)

    def total(self, voters: Voters) -> Floats:
        """The weight of all of each query's voters."""
        if self._row_masses is None or self._site_masses is None:
            return voters.total_weight()
        return voters.add_up(self._row_masses, self._site_masses)

    def shares(self, voters: Voters) -> Floats:
        """Each site's part in the mean."""
        if self._row_masses is None or self._site_masses is None:
            masses: Array = np.ones(1) if voters.sizes is None else voters.sizes
        else:
            masses = self._site_masses[voters.sites]
            if voters.left_out is not None and voters.home is not None:
                masses -= (voters.sites == voters.home[:, None]) * self._row_masses[voters.left_out, None]
        shares: Floats = voters.weights * masses / self.total(voters)[:, None]
        return shares

    def running(self, voters: Voters) -> Floats:
        """The mean of the first voter, of the first two, and so on. No voters may tie."""
        masses = 1 if self._row_masses is None else self._row_masses[voters.sites]
        sums: Floats = (voters.weights * self._moments[voters.sites]).cumsum(axis=1)
        return sums / np.cumsum(voters.weights * masses, axis=1, dtype=np.float64)


class Median:
    """The target with half the weight on either side; the midpoint, when the halves meet between two.

    It is found by bisection on the targets' ranks, which never lists the rows of a site.
    """

    width = 1

    def __init__(self, targets: Floats, sites: Sites | None, masses: Floats | None = None) -> None:
        self._values, self._ranks = np.unique(targets, return_inverse=True)
        self._masses = np.ones(len(targets)) if masses is None else masses
        if sites is not None:
            keys = sites.of_row * len(self._values) + self._ranks
            order = np.argsort(keys)
            self._by_site, self._mass_before = keys[order], np.append(0, self._masses[order].cumsum())
            self._starts = sites.sizes.cumsum() - sites.sizes

    def predict(self, voters: Voters) -> Floats:
        half = self._weight_below(voters, np.full(len(voters), len(self._values))) / 2
        low, high = (self._first_past(voters, half * (1 + slack)) for slack in (-ROUNDING, ROUNDING))
        return (low + high) / 2

    def _first_past(self, voters: Voters, weight: Floats) -> Floats:
        """The smallest target such that the voters up to it weigh more than `weight`."""
        rank = np.zeros(len(voters), np.int64)
        for bit in reversed(range((len(self._values) - 1).bit_length())):
            trial = np.minimum(rank + (1 << bit), len(self._values) - 1)
            rank = np.where(self._weight_below(voters, trial) <= weight, trial, rank)
        return self._values[rank]

    def _weight_below(self, voters: Voters, rank: Ints) -> Floats:
        if voters.sizes is None:
            below = (self._ranks[voters.sites] < rank[:, None]) * self._masses[voters.sites]
        else:
            ends = np.searchsorted(self._by_site, voters.sites * len(self._values) + rank[:, None])
            below = self._mass_before[ends] - self._mass_before[self._starts[voters.sites]]
        weight: Floats = np.einsum("ij,ij->i", voters.weights, below)
        if voters.left_out is not None:
            weight -= voters.left_out_weight() * self._masses[voters.left_out] * (self._ranks[voters.left_out] < rank)
        return weight
