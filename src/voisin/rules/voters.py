"""Who votes on each query, and with what weight: the rule for equal distances lives here."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from voisin._core.arrays import Array, Floats, Ints
from voisin.rules.kernels import Kernel

# Distances, votes or scores this close, in relative terms, are equal. Scaling a column rounds its values:
# without the slack, a change of unit would decide whether 1 and 3 are equally far from 2.
ROUNDING = 1e-12


@dataclass(frozen=True)
class Voters:
    """The training rows near a block of queries. Arrays hold one query a row, nearest site first.

    Attributes
    ----------
    sites, distances
        The ids and distances that the index reported.
    weights
        The weight of each single row at the site; zero where the site does not vote.
    share
        Whether rows at equal distances rank equally, rather than by id.
    sizes
        The number of rows at each site, less the one left out; None when every site is one row.
    left_out, home
        For each query, a training row that must not vote although its site may, and that site.
    """

    sites: Ints
    distances: Floats
    weights: Floats
    share: bool
    sizes: Ints | None = None
    left_out: Ints | None = None
    home: Ints | None = None

    def __len__(self) -> int:
        return len(self.sites)

    def __getitem__(self, queries: Array | slice) -> Self:
        arrays: dict[str, Any] = {n: a[queries] for n, a in vars(self).items() if isinstance(a, np.ndarray)}
        return replace(self, **arrays)

    def reach(self, k: int) -> Floats:
        """The distance of each query's k-th row."""
        if self.sizes is None:
            return self.distances[:, k - 1]
        last = np.argmax(self.sizes.cumsum(axis=1) >= k, axis=1, keepdims=True)
        return np.take_along_axis(self.distances, last, axis=1)[:, 0]

    def has_ties(self) -> Array:
        """Whether any of a query's voters share a rank, or a site."""
        if self.sizes is not None:
            return np.ones(len(self), bool)
        return np.asarray((self.distances[:, 1:] <= self.distances[:, :-1] * (1 + ROUNDING)).any(axis=1) & self.share)

    def may_miss_ties(self, k: int) -> Array:
        """Whether rows beyond these could be as near as a query's k-th."""
        return self.distances[:, -1] <= self.reach(k) * (1 + ROUNDING)

    def nearest(self, k: int) -> Self:
        """Hand out k votes: one to each row inside the k-th distance, the rest split among those at it."""
        if self.sizes is None and not self._tied_after(k):
            return self._first(k, np.broadcast_to(1.0, (len(self), k)))
        reach = self.reach(k)[:, None]
        voting = self.distances <= reach * (1 + ROUNDING)
        width = int(voting.any(axis=0).sum())
        inside = self.distances[:, :width] < reach * (1 - ROUNDING)
        tied = voting[:, :width] & ~inside
        sizes = 1 if self.sizes is None else self.sizes[:, :width]
        portion = (k - (inside * sizes).sum(axis=1)) / (tied * sizes).sum(axis=1)
        return self._first(width, (inside + tied * portion[:, None]) * (sizes > 0))

    def weighted(self, kernel: Kernel) -> Self:
        weights = self.weights * kernel(self.distances)
        if not weights[:, 0].all() and not (heard := weights.any(axis=1)).all():
            raise ValueError(
                "weights returned zero for every neighbour of a row, the nearest being at distance "
                f"{self.distances[~heard][0, 0]}; at least one must be positive"
            )
        return replace(self, weights=weights)

    def only(self, voting: Array) -> Self:
        return replace(self, weights=self.weights * voting)

    def ranks(self) -> Ints:
        """Each site's rank from 0, which sites at equal distances have in common if they share votes."""
        steps = np.zeros(self.sites.shape, np.int64)
        steps[:, 1:] = self.distances[:, 1:] > self.distances[:, :-1] * (1 + ROUNDING) if self.share else 1
        return steps.cumsum(axis=1)

    def total_weight(self) -> Floats:
        total: Floats = np.einsum("ij->i", self.weights if self.sizes is None else self.weights * self.sizes)
        return total

    def add_up(self, by_row: Floats, by_site: Floats) -> Floats:
        """The weighted sum over each query's voters of a quantity, given for rows and as its sums over sites."""
        sums: Floats = np.einsum("ij,ij->i", self.weights, by_site[self.sites])
        if self.left_out is not None:
            sums -= self.left_out_weight() * by_row[self.left_out]
        return sums

    def left_out_weight(self) -> Floats:
        """The weight that each left-out row gets through its site, to be taken back from the count."""
        assert self.home is not None
        weight: Floats = (self.weights * (self.sites == self.home[:, None])).sum(axis=1)
        return weight

    def _tied_after(self, k: int) -> bool:
        if not self.share or self.sites.shape[1] == k:
            return False
        return bool((self.distances[:, k] <= self.distances[:, k - 1] * (1 + ROUNDING)).any())

    def _first(self, width: int, weights: Floats) -> Self:
        return replace(
            self,
            sites=self.sites[:, :width],
            distances=self.distances[:, :width],
            weights=weights,
            sizes=None if self.sizes is None else self.sizes[:, :width],
        )
