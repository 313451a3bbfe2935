"""Choosing between the tree and the scan, from how well a tree prunes these rows.

The number of columns says little: rows of 500 columns may vary in three directions. So the planner measures,
in up to three steps, each dearer than the last and each able to settle the matter for the scan:

1. Distances within a small sample: how many rows lie about as close to a query as its neighbours do?
2. A tree of a sixteenth of the rows: how many does a search visit, and how will that share fall with more?
3. The real tree.

Counts are turned into time by fixed rates, not by a clock, so the same rows always get the same plan.
"""

import math
from dataclasses import dataclass

import numpy as np

from voisin._core.arrays import Floats
from voisin._core.nearest import Nearest
from voisin._core.points import Points
from voisin._core.sparse import SparseMatrix, is_sparse
from voisin._jit.tile import FORM
from voisin._structures import Structure
from voisin._structures.kdtree import KDTree
from voisin._structures.scan import Scan, find_clusters
from voisin.index import methods
from voisin.metrics import Metric
from voisin.metrics.base import stretched

_TYPICAL_K = 10
_TYPICAL_QUERIES = 10_000  # which share the cost of the build
_BUILD_NANOSECONDS = 18  # for each value, that a tree takes longer to build than a scan
_PROBES = 32
_FEWEST_PLANNED = 96  # a tree of fewer rows is a leaf or two
_NARROW = 4  # on so few columns the real tree is the cheapest thing to measure
_GLANCE_ROWS = 512
_GLANCE_VALUES = 2**20
_TRIAL_DIVISOR = 16
_FEWEST_TRIAL_ROWS = 1024
_DOUBT = 1.5  # a forecast must put the tree this far behind to spare it the next step

_TREE_REACH = 1.8  # a tree visits at least the rows within this many times the distance of the k-th neighbour
_CODE_ERROR = 0.02  # of int8 codes, as a share of a row's distance from the centre
# The share of rows and boxes visited follows a logistic curve in the logarithm of the number of rows.
_FULL_SHARE = 1.35
_SHARE_SLOPE = 0.9


@dataclass(frozen=True)
class Plan:
    """How an index searches.

    Attributes
    ----------
    method : str
    reason : str
    """

    method: str
    reason: str

    def __str__(self) -> str:
        return f"{self.method}: {self.reason}"


def choose_structure(points: Points | SparseMatrix, metric: Metric, threads: int, seed: int) -> tuple[Structure, Plan]:
    if reason := _why_no_tree(points, metric):
        return methods.Scan().build(points, metric, threads), Plan("scan", reason)
    (count, width), survey = points.values.shape, find_clusters(points, metric)

    def scan(reason: str) -> tuple[Structure, Plan]:
        return Scan(points, metric, threads, survey), Plan("scan", reason)

    rng = np.random.default_rng(seed)
    glance_rows = min(count, _GLANCE_ROWS, max(_PROBES, _GLANCE_VALUES // width))
    sample = points.take(rng.choice(count, glance_rows, replace=False))
    close_share, unscreened_share = (
        _glance(stretched(sample, metric.stretches(width)), count) if width > _NARROW else (0.0, 0.0)
    )
    scan_time = _scan_nanoseconds(count, width, metric, unscreened_share)
    if survey:  # a query finds its cluster among the centres, and searches that
        scan_time = sum(_scan_nanoseconds(rows, width, metric, 0) for rows in (count * survey.searched_share, 32))
    scan_time -= min(_BUILD_NANOSECONDS * count * width / _TYPICAL_QUERIES, scan_time / 2)
    affordable = scan_time / _visit_nanoseconds(count, width) / count

    def verdict(share: float, how: str) -> str:
        return f"{how} {_percent(share)} of the rows for a query, and beats a scan below {_percent(affordable)}."

    if close_share > _DOUBT * affordable:
        return scan(verdict(close_share, "Judging by the distances in a sample, a tree would visit at least"))
    probes, trial_rows = sample[:_PROBES], count // _TRIAL_DIVISOR
    if trial_rows >= _FEWEST_TRIAL_ROWS and close_share * _TRIAL_DIVISOR > affordable:
        trial = KDTree(points.subset(rng.choice(count, trial_rows, replace=False, shuffle=False)), metric, threads)
        odds = max(_FULL_SHARE / _visited_share(trial, metric, probes, trial_rows) - 1, 0.02)
        forecast = _FULL_SHARE / (1 + odds * _TRIAL_DIVISOR**_SHARE_SLOPE)
        if forecast > _DOUBT * affordable:
            return scan(verdict(forecast, "Judging by a tree of a sample, a tree would visit"))
    tree = KDTree(points, metric, threads)
    share = _visited_share(tree, metric, probes, count)
    if share <= affordable:
        return tree, Plan("kdtree", verdict(share, "The tree visits"))
    del tree
    return scan(verdict(share, "A tree visits"))


def _why_no_tree(points: Points | SparseMatrix, metric: Metric) -> str | None:
    if is_sparse(points):
        return "Sparse rows are scanned through an inverted index."
    if not metric.per_axis:
        return "The boxes of a tree do not bound this metric."
    return "There are too few rows for a tree to skip any." if len(points.values) < _FEWEST_PLANNED else None


def _glance(sample: Floats, count: int) -> tuple[float, float]:
    """Two shares of all `count` rows: those that no tree would skip, and those that int8 codes would not.

    Both are rough, and Euclidean whatever the metric.
    """
    with np.errstate(all="ignore"):
        moved = np.nan_to_num(sample - np.median(sample[:_PROBES], axis=0)).clip(-1e150, 1e150)
        squares = np.einsum("ij,ij->i", moved, moved)
        # Not `@`: BLAS would leave its threads spinning on the cores that the build is about to use.
        gaps = squares[:_PROBES, None] + squares - 2 * np.einsum("ik,jk->ij", moved[:_PROBES], moved)
        for probe in np.flatnonzero((gaps < squares[:_PROBES, None] * 1e-10).sum(axis=1) > _TYPICAL_K):
            gaps[probe] = np.square(moved - moved[probe]).sum(axis=1)  # the short way lost all its digits
        distances = np.sort(np.sqrt(gaps.clip(0)), axis=1)[:, 1:]
        nearest = distances[:, :_TYPICAL_K]
        # The number of rows within a distance grows as its power: the dimension that the rows really have.
        growth = np.nan_to_num(np.log(nearest[:, -1:] / nearest[:, :-1]).mean(axis=1), nan=0, posinf=0)
        kth = nearest[:, -1:] * (len(sample) / count) ** np.median(growth)
    blur = _CODE_ERROR * np.sqrt(squares[:_PROBES, None])
    is_close = (distances < _TREE_REACH * kth) & (distances > 0)  # equal rows cost neither structure anything
    is_unscreened = (distances < kth + blur) & (distances > 0) if len(sample) < count else np.zeros(1)
    return float(is_close.mean()), float(is_unscreened.mean())


def _visited_share(tree: KDTree, metric: Metric, probes: Floats, count: int) -> float:
    shape = (len(probes), _TYPICAL_K)
    return tree.rows_visited(probes, Nearest(metric.formula, np.empty(shape), np.empty(shape, np.int64))) / count


# The rates are those of one core of an AMD EPYC 7003. Only their ratio matters.


def _visit_nanoseconds(count: int, width: int) -> float:
    """For a tree to visit one row. Its reads are scattered, so they slow down as it outgrows each cache."""
    doublings = math.log2(max(1, count * width / 2**16))
    return 0.7 + width * min(0.125 + 0.012 * doublings + 0.08 * max(0, doublings - 6), 0.35)


def _scan_nanoseconds(count: float, width: int, metric: Metric, unscreened_share: float) -> float:
    """For the scan to answer one query."""
    exactly = count * (0.8 + 0.09 * width) + 500
    in_float32 = count * (0.2 + 0.045 * width) + 1800 if metric.norm_degree else math.inf
    in_int8 = count * (0.2 + FORM.relative_cost * 0.0085 * width + unscreened_share * (15 + 0.3 * width)) + 1800
    return min(exactly, in_float32, in_int8 if metric.key_form else math.inf)


def _percent(share: float) -> str:
    return "all" if share >= 0.995 else f"{np.format_float_positional(100 * share, 2, fractional=False, trim='-')}%"
