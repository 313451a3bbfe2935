"""Classification: the count of votes, and the rules for equal votes."""

from collections.abc import Callable

import numpy as np

from voisin._core.arrays import Array, Floats, Ints
from voisin._core.copies import fingerprints
from voisin.rules.sites import Sites
from voisin.rules.voters import ROUNDING, Voters

# Narrows down the leading classes of tied queries. Of those still left, the smallest label wins.
TieBreak = Callable[["Vote", Voters, Array], Array]


class Vote:
    """The weighted vote among classes numbered from 0, `labels` giving each training row's."""

    def __init__(
        self,
        labels: Ints,
        sites: Sites | None,
        tie_break: TieBreak,
        seed: int,
        masses: Floats | None = None,
        classes: int = 0,
    ) -> None:
        self.labels = labels
        self.width = max(classes, int(labels.max()) + 1)
        self._masses = masses
        self.tie_break = tie_break
        self.seed = seed
        if sites is not None:
            # Each site's classes and their counts, as a sparse matrix: there may be thousands of both.
            pairs, pair_of_row = np.unique(sites.of_row * self.width + labels, return_inverse=True)
            self._counts = np.bincount(pair_of_row, masses)
            self._classes = pairs % self.width
            self._starts = np.searchsorted(pairs, np.arange(len(sites.sizes) + 1) * self.width)

    def predict(self, voters: Voters) -> Ints:
        tally = self.tally(voters)
        winners: Ints = tally.argmax(axis=1)
        leading = _leading(tally, winners)
        if np.count_nonzero(leading) > len(leading):
            tied = _undecided(leading)
            winners[tied] = self.tie_break(self, voters[tied], leading[tied]).argmax(axis=1)
        return winners

    def probabilities(self, voters: Voters) -> Floats:
        tally = self.tally(voters)
        tally /= np.einsum("ij->i", tally)[:, None]
        return tally

    def running(self, voters: Voters) -> Ints:
        """The winner among the first voter, the first two, and so on, by the "nearest" rule. No voters may tie."""
        weights, labels = (by_query.T.copy() for by_query in (self._row_weights(voters), self.labels[voters.sites]))
        origins = np.arange(len(voters)) * self.width
        tally, first_heard = np.zeros(len(voters) * self.width), np.full(len(voters) * self.width, len(labels))
        winners, leaders = np.empty(labels.shape, np.int64), origins + labels[0]
        for rank, cells in enumerate(origins + labels):
            tally[cells] = votes = tally[cells] + weights[rank]
            first_heard[cells] = heard = np.minimum(first_heard[cells], rank)
            to_beat = tally[leaders] * np.where(heard < first_heard[leaders], 1 - ROUNDING, 1 + ROUNDING)
            leaders = np.where(votes > to_beat, cells, leaders)
            winners[rank] = leaders - origins
        return winners.T

    def tally(self, voters: Voters) -> Floats:
        """The weight that each class gets, one query a row."""
        size = len(voters) * self.width
        origins = np.arange(0, size, self.width)[:, None]
        if voters.sizes is None:
            cells = origins + self.labels[voters.sites]
            sums: Array = np.bincount(cells.ravel(), self._row_weights(voters).ravel(), size)
            return sums.reshape(-1, self.width)

        tally = np.zeros(size)
        cells = np.broadcast_to(origins, voters.sites.shape).ravel()
        entries, ends = self._starts[voters.sites].ravel(), self._starts[voters.sites + 1].ravel()
        weights = voters.weights.ravel()
        while len(entries):  # every site's first class, then its second, and so on
            np.add.at(tally, cells + self._classes[entries], weights * self._counts[entries])
            more = np.flatnonzero(entries + 1 < ends)
            cells, entries, ends, weights = cells[more], entries[more] + 1, ends[more], weights[more]
        if voters.left_out is not None:
            own = 1 if self._masses is None else self._masses[voters.left_out]
            tally[origins[:, 0] + self.labels[voters.left_out]] -= voters.left_out_weight() * own
        return tally.reshape(-1, self.width)

    def _row_weights(self, voters: Voters) -> Floats:
        return voters.weights if self._masses is None else voters.weights * self._masses[voters.sites]


def _leading(tally: Floats, winners: Ints | None = None) -> Array:
    winners = tally.argmax(axis=1) if winners is None else winners
    return tally >= np.take_along_axis(tally, winners[:, None], axis=1) * (1 - ROUNDING)


def _undecided(leading: Array) -> Ints:
    return np.flatnonzero(np.count_nonzero(leading, axis=1) > 1)


def _nearest(vote: Vote, voters: Voters, leading: Array) -> Array:
    """The class of the best-ranked tied voter; among voters of one rank, the class they favour."""
    ranks = voters.ranks()
    for rank in range(ranks.max() + 1):
        tied = _undecided(leading)
        if not len(tied):
            break
        tally = vote.tally(voters[tied].only(ranks[tied] == rank))
        leading[tied] = _leading(np.where(leading[tied], tally, -1))
    return leading


def _smallest(vote: Vote, voters: Voters, leading: Array) -> Array:
    return leading


def _random(vote: Vote, voters: Voters, leading: Array) -> Array:
    """A draw seeded by the query's nearest voter, so that the rest of the batch has no say in it."""
    nearest = np.column_stack([voters.sites[:, 0] + 1, voters.distances[:, 0]])
    draws = (fingerprints(nearest, vote.seed) >> 11) / 2**53
    places = leading.cumsum(axis=1)
    drawn: Array = places > (draws * places[:, -1])[:, None]
    return drawn


def _drop_farthest(vote: Vote, voters: Voters, leading: Array) -> Array:
    """Drop the voters of the last rank and count again, for as long as the tie lasts."""
    ranks = voters.ranks()
    for rank in range(ranks.max(), 0, -1):
        tied = _undecided(leading)
        if not len(tied):
            break
        tally = vote.tally(voters[tied].only(ranks[tied] < rank))
        leading[tied] = np.where(tally.any(axis=1, keepdims=True), _leading(tally), leading[tied])
    return leading


TIE_BREAKS: dict[str, TieBreak] = {
    "nearest": _nearest,
    "smallest": _smallest,
    "random": _random,
    "drop_farthest": _drop_farthest,
}
