"""Local linear regression: a plane through each query's voters, whose slopes a ridge holds back.

The plane's height at the query is linear in the targets, so it is still a weighted mean of the voters, in which
some weights are negative (Cleveland and Devlin 1988).
"""

from dataclasses import replace

import numpy as np

from voisin._core.arrays import Floats
from voisin.rules.voters import Voters

# Queries whose planes are fitted at a time, so that their voters' coordinates stay in the cache.
_CHUNK_CELLS = 1 << 16


class Planes:
    """The spread of each query's voters, from which planes follow for any ridge.

    Parameters
    ----------
    shares
        Each site's part in the plain mean.
    sites, queries
        The coordinates that the planes may slope along.
    """

    def __init__(self, voters: Voters, shares: Floats, sites: Floats, queries: Floats) -> None:
        self._voters, self._sites = voters, sites
        count, axes = queries.shape
        self._centres, self._covariances = np.empty((count, axes)), np.empty((count, axes, axes))
        step = max(1, _CHUNK_CELLS // (shares.shape[1] * axes))
        self._chunks = [slice(start, start + step) for start in range(0, count, step)]
        for chunk in self._chunks:
            around = sites[voters.sites[chunk]]
            centres = shares[chunk, None] @ around
            around -= centres
            self._centres[chunk] = centres[:, 0]
            self._covariances[chunk] = (around * shares[chunk, :, None]).transpose(0, 2, 1) @ around
        self._offsets = queries - self._centres

    def tilted(self, ridge: float) -> Voters:
        """The voters, weighted so that their mean is the plane's height. `ridge` is in squared coordinates."""
        # The trace term keeps the ridge from being lost in rounding beside a wide spread.
        ridges = ridge + 1e-12 * np.einsum("ijj->i", self._covariances)
        systems = self._covariances + ridges[:, None, None] * np.eye(self._offsets.shape[1])
        directions = np.linalg.solve(systems, self._offsets[:, :, None])
        factors = np.empty(self._voters.sites.shape)
        for chunk in self._chunks:
            around = self._sites[self._voters.sites[chunk]] - self._centres[chunk, None]
            factors[chunk] = 1 + (around @ directions[chunk])[:, :, 0]
        return replace(self._voters, weights=self._voters.weights * factors)
