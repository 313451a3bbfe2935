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

    def __init__(self, labels: Ints, sites: Sites | None, tie_break: TieBreak, seed: int) -> None:
        self.labels = labels
        self.width = int(labels.max()) + 1
        self.tie_break = tie_break
        self.seed = seed
        if sites is not None:
            # Each site's classes and their counts, as a sparse matrix: there may be thousands of both.
            pairs, self._counts = np.unique(sites.of_row * self.width + labels, return_counts=True)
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

    def loss(self, voters: Voters, rows: Ints) -> float:
        """The summed Brier score on these training rows, which is far less noisy than their error count."""
        misses = self.probabilities(voters)
        misses[np.arange(len(rows)), self.labels[rows]] -= 1
        return float(np.einsum("ij,ij->", misses, misses))

    def tally(self, voters: Voters) -> Floats:
        """The weight that each class gets, one query a row."""
        size = len(voters) * self.width
        origins = np.arange(0, size, self.width)[:, None]
        if voters.sizes is None:
            cells = origins + self.labels[voters.sites]
            sums: Array = np.bincount(cells.ravel(), voters.weights.ravel(), size)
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
            tally[origins[:, 0] + self.labels[voters.left_out]] -= voters.left_out_weight()
        return tally.reshape(-1, self.width)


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
