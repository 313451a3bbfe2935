"""The search for voters: the k nearest rows and, when votes are shared, every row that ties with the last."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from voisin._core.arrays import Array, Ints
from voisin.index import Index
from voisin.rules.sites import Sites
from voisin.rules.voters import Voters

# Numbers in one array of a block: 8 MB. Large enough for the index to sort queries to good effect.
_BLOCK_CELLS = 1 << 20

# A tied query is asked again for this many times more rows, so its searches add up to 4/3 of the last.
_WIDENING = 4


class Electorate:
    """The training rows in an index, merged into sites if they share votes and many are identical."""

    def __init__(self, rows: Array, share: bool, build_index: Callable[[Array], Index]) -> None:
        distinct, self.sites = Sites.merge(rows) if share else (rows, None)
        self.index = build_index(distinct)
        self.share = share

    def voters(
        self, queries: Array, k: int, left_out: Ints | None = None, answer_width: int = 1
    ) -> Iterator[tuple[Ints, Voters]]:
        """Blocks of (positions among the queries, their voters), covering each query once in any order.

        `left_out` gives each query a training row that may not vote on it. `answer_width` is how many
        numbers the caller will make of each query, and keeps that block small as well.
        """
        pending = np.arange(len(queries))
        width = k + self.share + (left_out is not None)
        while len(pending):
            width = min(width, len(self.index))
            step = max(1, _BLOCK_CELLS // max(width, answer_width))
            unsettled = [pending[:0]]
            for start in range(0, len(pending), step):
                block = pending[start : start + step]
                voters = self._search(queries if len(block) == len(queries) else queries[block], width)
                if left_out is not None:
                    voters = self.without(voters, left_out[block])
                if self.share and width < len(self.index) and (tied := voters.may_miss_ties(k)).any():
                    unsettled.append(block[tied])
                    block, voters = block[~tied], voters[~tied]
                if len(block):
                    yield block, voters.nearest(k)
            pending = np.concatenate(unsettled)
            width *= _WIDENING

    def _search(self, queries: Array, width: int) -> Voters:
        distances, sites = self.index.query(queries, width)
        sizes = None if self.sites is None else self.sites.sizes[sites]
        return Voters(sites, distances, np.broadcast_to(1.0, sites.shape), self.share, sizes)

    def without(self, voters: Voters, rows: Ints) -> Voters:
        """Take one row out of each query's voters. A site that this empties moves to the end."""
        if self.sites is None:
            others = voters.sites != rows[:, None]
            others[others.all(axis=1), -1] = False
            sites, distances = (found[others].reshape(len(rows), -1) for found in (voters.sites, voters.distances))
            return Voters(sites, distances, voters.weights[:, :-1], self.share)
        assert voters.sizes is not None
        home = self.sites.of_row[rows]
        sizes = voters.sizes - (voters.sites == home[:, None])
        order = np.argsort(sizes == 0, axis=1, kind="stable")
        sites, sizes = np.take_along_axis(voters.sites, order, axis=1), np.take_along_axis(sizes, order, axis=1)
        distances = np.maximum.accumulate(np.take_along_axis(voters.distances, order, axis=1), axis=1)
        return replace(voters, sites=sites, distances=distances, sizes=sizes, left_out=rows, home=home)
