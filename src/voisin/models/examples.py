"""The rows that a model learns from, with their targets and their weights."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from voisin._core.arrays import Array, Floats, Ints
from voisin._core.copies import fingerprints, first_copies
from voisin.table import Table

# Whole numbers are taken for labels when there are at most this many, each in three rows on average.
_MOST_NUMBERED_CLASSES = 20


@dataclass(frozen=True)
class Examples:
    """Training rows.

    Attributes
    ----------
    targets
        Floats, or numbers of classes.
    classes
        How many classes there are; None if the targets are numbers.
    masses
        What each row's vote is multiplied by; None if that is 1 for all.
    ids
        Each row's position in the table that the user gave.
    repeated
        Whether rows stand for several copies, none of which disagreed about the target.
    """

    table: Table
    targets: Array
    classes: int | None
    masses: Floats | None
    ids: Ints
    repeated: bool = False

    @classmethod
    def of(cls, table: Table, targets: Array, classes: int | None = None, masses: Floats | None = None) -> Self:
        return cls(table, targets, classes, None, np.arange(len(table))).weighted(masses)

    def __len__(self) -> int:
        return len(self.targets)

    def rows(self, which: Array) -> Self:
        masses = None if self.masses is None else self.masses[which]
        return replace(
            self, table=self.table.rows(which), targets=self.targets[which], masses=masses, ids=self.ids[which]
        )

    def weighted(self, factors: Floats | None) -> Self:
        """With masses multiplied by `factors`. A row of no mass is dropped, or it would take a voter's place."""
        if factors is None:
            return self
        masses = factors if self.masses is None else factors * self.masses
        if not masses.any():
            raise ValueError("sample_weight and class_weight give every row a weight of zero")
        weighted = replace(self, masses=None if (masses[masses > 0] == 1).all() else masses)
        return weighted if masses.all() else weighted.rows(masses > 0)

    def without_copies(self, apart_from: Collection[int]) -> Self:
        """One row for each set of copies, as heavy as all of them, provided that copies never disagree.

        Such copies are records entered twice, or oversampled. Left in, each would predict its twin perfectly, and
        leave-one-out would choose k=1 whatever the noise. Where copies do disagree, they are separate observations.
        Copies may differ in the columns `apart_from`, unless there are no others.
        """
        compared = [j for j in range(len(self.table.kinds)) if j not in apart_from]
        values = (self.table.columns(compared) if compared else self.table).values
        rows = np.ascontiguousarray(values).view(np.uint8)  # as bytes, a missing value equals another
        prints, merged = fingerprints(rows), self
        if len(np.unique_counts(prints).counts) < len(self):
            leaders = first_copies(rows, prints)
            if (self.targets[leaders] != self.targets).any():
                return self
            merged = replace(self, masses=None).weighted(
                np.bincount(leaders, self.masses, len(self)).astype(np.float64)
            )
        return replace(merged, repeated=merged.masses is not None and bool(merged.masses.max() > 1))

    def sample(self, count: int, seed: int) -> Ints:
        """The positions of `count` rows at random; of all rows, in order, if there are no more."""
        if count >= len(self):
            return np.arange(len(self))
        return np.random.default_rng(seed).choice(len(self), count, replace=False)


def are_class_numbers(numbers: Array) -> bool:
    distinct = np.unique(numbers)
    few = len(distinct) <= min(_MOST_NUMBERED_CLASSES, len(numbers) / 3)
    return bool(np.isfinite(distinct).all() and (distinct % 1 == 0).all() and (few or set(distinct.tolist()) <= {0, 1}))
