"""Quick measures of how much each column says about the target."""

import numpy as np

from voisin._core.arrays import Array, Floats, Ints
from voisin.index import Index
from voisin.learning.sample import Sample
from voisin.learning.trend import quantile_knots
from voisin.table import Table

# Chance gives one column in a hundred a gain this many deviations above its usual.
BEYOND_CHANCE = 2.33

# Numbers are cut into this many bins at most, each with this many rows at least.
_BINS = 8
_ROWS_PER_BIN = 20

# Pairs of near rows that reveal interactions: this many rows, each with this many neighbours.
_PROBES = 1000
_NEIGHBOURS = 12


def bins(values: Array) -> Ints:
    """Numbers as the numbers of their quantile bins. Missing ones have a bin of their own."""
    known = values[values == values]
    count = int(np.clip(len(known) // _ROWS_PER_BIN, 2, _BINS))
    cuts = quantile_knots(known.astype(np.float64), count)[:-1] if len(known) else np.zeros(1)
    found: Ints = np.where(values == values, np.searchsorted(cuts, values), count + 1)
    return found


def column_gains(table: Table, targets: Array) -> tuple[Floats, Floats]:
    """`information_gain` for each column. The targets are floats, or class numbers."""
    target = bins(targets) if targets.dtype.kind == "f" else targets
    columns = (
        column.astype(np.int64) if j in table.levels else bins(column) for j, column in enumerate(table.values.T)
    )
    gains, deviations = np.array([information_gain(column, target) for column in columns]).T
    return gains, deviations


def information_gain(column: Ints, target: Ints) -> tuple[float, float]:
    """The mutual information of two codings in bits, and by how many deviations it exceeds what chance gives."""
    counts = [np.bincount(codes) for codes in (column, target)]
    counts.append(np.unique_counts(column * len(counts[1]) + target).counts)
    first, second, joint = (-(seen := c[c > 0] / len(column)) @ np.log(seen) for c in counts)
    gain = max(float(first + second - joint), 0.0)
    freedom = (np.count_nonzero(counts[0]) - 1) * (np.count_nonzero(counts[1]) - 1)
    if not freedom:
        return 0.0, 0.0
    # Twice the gain of all rows is chi-squared by chance, and its cube root nearly normal (Wilson and Hilferty).
    variance = 2 / (9 * freedom)
    return gain / np.log(2), float((np.cbrt(2 * len(column) * gain / freedom) - 1 + variance) / variance**0.5)


def most_relevant(sample: Sample, count: int, threads: int | None) -> Ints:
    """The `count` features, numbers first, that tell most about the target alone or among near rows."""
    numbers, slots, _ = sample.features
    target = sample.targets if sample.unit is None else bins(sample.targets)
    alone = [information_gain(codes, target)[1] for codes in (*map(bins, numbers.T), *slots.T)]
    evidence = np.maximum(alone, np.append(_relief(sample, threads), np.zeros(slots.shape[1])))
    return np.sort(np.argsort(-evidence, kind="stable")[:count])


def _relief(sample: Sample, threads: int | None) -> Floats:
    """In deviations, how much each number's gap between near rows goes with their targets' (Kira and Rendell)."""
    numbers, targets = sample.features.numbers, sample.targets
    if not numbers.size:
        return np.zeros(0)
    probes = numbers[:_PROBES]
    near = Index(numbers, method="scan", threads=threads).query(probes, _NEIGHBOURS + 1)[1][:, 1:]
    gaps = np.abs(targets[near] - targets[: len(probes), None]).astype(np.float64)
    gaps = gaps if sample.unit else gaps.clip(max=1)
    gaps -= gaps.mean(axis=1, keepdims=True)
    pulls = np.array([gap @ np.abs(numbers[ids] - probe) for gap, ids, probe in zip(gaps, near, probes, strict=True)])
    deviations: Floats = pulls.sum(axis=0) / np.sqrt(np.square(pulls).sum(axis=0) + 1e-30)
    return deviations
