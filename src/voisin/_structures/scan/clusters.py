"""Finding clusters that stand well apart.

The error of an int8 code grows with the row's distance from the centre, so one frame for several such clusters
blurs the rows within each. Given a frame of its own, a cluster is screened sharply, and its queries can usually
skip all the other clusters.
"""

from typing import NamedTuple

import numpy as np

from voisin._core.arrays import Floats, Ints
from voisin._core.points import Points
from voisin.metrics.base import KeyForm, Metric, stretched

_SAMPLE = 1024
_FEWEST_ROWS = 4 * _SAMPLE  # on fewer, looking for clusters costs more than they would save
_WIDTHS = range(8, 2**14)  # narrower rows are sharp enough anyway, and the sample of wider ones is too large
_MOST_CLUSTERS = 128  # a cluster's number fits a byte
_FEWEST_MEMBERS = 3  # in the sample
_JUMP = 1.35  # seen from a member, the nearest outsider is at least this many times as far as the last member
_SEPARATION = 2.6  # spreads to the next centre, at which a query can skip that cluster
_LEAST_COVERED = 0.8
_FREE_TRIALS = 2
_SLACK = 2.0**-30  # covers the rounding of a distance between the widest rows


class Survey(NamedTuple):
    centres: Floats
    searched_share: float  # of the rows, by a query that is like them and stays in its cluster


def find_clusters(points: Points, metric: Metric) -> Survey | None:
    """Seen from any member of such a cluster, the sorted distances to the other rows jump at its edge."""
    count, width = points.values.shape
    if metric.key_form is not KeyForm.SQUARED_GAPS or count < _FEWEST_ROWS or width not in _WIDTHS:
        return None
    rows = points.take(np.random.default_rng(0).choice(count, _SAMPLE, replace=False)).clip(-1e140, 1e140)
    sample = stretched(rows - rows[0], metric.stretches(width)).clip(-1e140, 1e140)
    squares = np.einsum("ij,ij->i", sample, sample)
    covered, untried, groups = np.zeros(_SAMPLE, bool), np.ones(_SAMPLE, bool), []
    for trial in range(_MOST_CLUSTERS):
        if not untried.any() or covered.mean() < (trial - _FREE_TRIALS) * _LEAST_COVERED / _MOST_CLUSTERS:
            break
        leader = int(untried.argmax())
        members = _members(_distances(sample, squares, leader))
        untried[leader] = untried[members] = False
        if len(members) and not covered[members].any():
            covered[members] = True
            groups.append(members)
    if len(groups) < 2:
        return None
    centres = np.array([sample[members].mean(axis=0) for members in groups])
    spreads = np.array([sample[members].var(axis=0).sum() ** 0.5 for members in groups])
    centre_squares = np.einsum("ij,ij->i", centres, centres)
    gaps = np.array([np.partition(_distances(centres, centre_squares, own), 1)[1] for own in range(len(centres))])
    shares = np.array([len(members) for members in groups]) / _SAMPLE
    if shares[gaps > _SEPARATION * spreads].sum() < _LEAST_COVERED:
        return None
    return Survey(
        np.array([rows[members].mean(axis=0) for members in groups]), float(shares @ shares / covered.mean() ** 2)
    )


def _distances(rows: Floats, squares: Floats, own: int) -> Floats:
    """From one row to all. Those too small for this quick form to resolve come out as its resolution."""
    sums = squares + squares[own]
    distances: Floats = np.sqrt(np.maximum(sums - 2 * np.einsum("ij,j->i", rows, rows[own]), sums * 1e-14))
    return distances


def _members(distances: Floats) -> Ints:
    order = distances.argsort()[: int(0.9 * len(distances))]  # a jump beyond that only sets outliers apart
    inner, outer = distances[order[_FEWEST_MEMBERS - 1 : -1]], distances[order[_FEWEST_MEMBERS:]]
    jumps = outer / np.where(inner > 1e-150, inner, np.inf)
    return order[: _FEWEST_MEMBERS + jumps.argmax()] if jumps.max() > _JUMP else order[:0]


def clearances(nearest: Floats, second: Floats, radius: float) -> Floats:
    """From a query's distances to its two nearest centres: a key below that of every row in another cluster.

    Such a row is no farther from its own centre than from the query's, nor than `radius`.
    """
    own, other = nearest * (1 + _SLACK), np.minimum(second, 1e150) * (1 - _SLACK)
    reaches = np.maximum((other - own) / 2, other - radius * (1 + _SLACK)) - 1e-140
    return np.where(reaches > 0, np.square(reaches.clip(0) * (1 - _SLACK)), -np.inf)
