"""How far the curse of dimensionality has got with some points."""

import numpy as np

from voisin._core.arrays import Array
from voisin._core.copies import fingerprints
from voisin.index import Index

# Every distance from so many probes to so many rows is taken.
_PROBES = 200
_ROWS = 5000

# The dimension is that of the space among this many neighbours.
_NEIGHBOURS = 10


def contrast_and_dimension(points: Array, seed: int) -> tuple[float, float]:
    """Two Euclidean measures of the distinct points; NaN if there are fewer than four.

    The first is the mean ratio of the nearest point's distance to the farthest's, which tends to 1 as distance loses
    its meaning (Beyer and others 1999). The second is the power of the radius that the number of points within it
    grows as (Levina and Bickel 2004).
    """
    distinct = np.unique(fingerprints(points), return_index=True)[1]
    if len(distinct) < 4:
        return np.nan, np.nan
    sample = points[np.random.default_rng(seed).permutation(np.sort(distinct))[:_ROWS]]
    distances = Index(sample, method="scan").query(sample[:_PROBES], len(sample))[0][:, 1:]
    near = distances[distances[:, 0] > 0, :_NEIGHBOURS]
    with np.errstate(divide="ignore", invalid="ignore"):
        dimension = near[:, :-1].size / np.log(near[:, -1:] / near[:, :-1]).sum()
        return float((distances[:, 0] / distances[:, -1]).mean()), float(np.minimum(dimension, points.shape[1]))
