"""The rows that a metric is learnt from, in a form that owes nothing to how the table was written down.

An optimiser amplifies rounding, and folds depend on the order of the rows. So values are rounded to a grid, which
forgets their units, and rows, columns and classes are put in an order that follows from their contents alone.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from voisin._core.arrays import Array, Floats, Ints
from voisin.table import Features

# Steps in one unit of a scaled column: far finer than its noise, far coarser than its rounding.
_GRID = 2.0**16

# Only the most frequent classes get a trend of their own, which bounds its cost.
_TRENDED_CLASSES = 32

Hashes = NDArray[np.uint64]


@dataclass(frozen=True)
class Sample:
    """Shuffled rows, with their targets.

    Attributes
    ----------
    rows
        The position of each row among those given.
    numeric, categorical
        Which of the given features these are.
    targets
        Standardised numbers, or class numbers.
    responses
        What a trend is fitted to: the targets as a column, or a 0/1 column for each class.
    unit
        The deviation of numeric targets, and None for classes.
    """

    features: Features
    rows: Ints
    numeric: Ints
    categorical: Ints
    targets: Array
    responses: Floats
    unit: float | None

    @classmethod
    def of(cls, features: Features, targets: Array, seed: int) -> Self:
        """`targets` are class numbers if their dtype is integer."""
        numbers = _on_grid(features.numbers)
        counts = [np.bincount(slots)[slots] for slots in features.slots.T]
        cells = _scramble(np.column_stack([numbers * _GRID, *counts]).astype(np.int64))
        contents = cells.sum(axis=1)

        unit = None
        if targets.dtype.kind == "f":
            extent = np.ptp(targets) or 1.0
            unit = float(((targets - targets.min()) / extent).std() * extent) or 1.0
            targets = _on_grid((targets - targets.mean()) / unit)
            marks = _scramble((targets * _GRID).astype(np.int64))
            responses = targets[:, None]
        else:
            members = np.zeros(targets.max() + 1, np.uint64)
            np.add.at(members, targets, _scramble(contents))
            marks = members[targets]
            targets = np.argsort(np.lexsort((members, -np.bincount(targets))))[targets]
            classes = min(targets.max() + 1, _TRENDED_CLASSES)
            responses = (targets[:, None] == np.arange(1 if classes == 2 else classes)).astype(np.float64)

        columns = (cells * _scramble(contents + marks)[:, None]).sum(axis=0)
        rows = np.argsort(_scramble(cells + columns).sum(axis=1) + marks, kind="stable")
        rows = np.random.default_rng(seed).permutation(rows)
        numeric, categorical = (np.argsort(part, kind="stable") for part in np.split(columns, [numbers.shape[1]]))
        ordered = features._replace(numbers=numbers).select(rows, numeric, categorical)
        return cls(ordered, rows, numeric, categorical, targets[rows], responses[rows], unit)

    def __len__(self) -> int:
        return len(self.rows)

    def only(self, chosen: Ints) -> Self:
        """The same rows with some of the features, which are numbered with the numbers first."""
        numeric, categorical = (
            chosen[chosen < len(self.numeric)],
            chosen[chosen >= len(self.numeric)] - len(self.numeric),
        )
        features = self.features.select(slice(None), numeric, categorical)
        return replace(
            self, features=features, numeric=self.numeric[numeric], categorical=self.categorical[categorical]
        )


def _on_grid(values: Floats) -> Floats:
    limit = 2.0**40  # the steps must fit an integer
    steps: Floats = np.rint(values.clip(-limit, limit) * _GRID)
    return steps / _GRID


def _scramble(values: Array) -> Hashes:
    """The finaliser of SplitMix64 (Steele, Lea and Flood 2014)."""
    bits: Array = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray(bits ^ (bits >> 31), np.uint64)
