"""Identical rows merged into sites, so that a search costs no more for a million copies than for one.

Merging only saves work: copies left unmerged tie in distance, and share their votes all the same.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from voisin._core.arrays import Array, Floats, Ints
from voisin._core.copies import fingerprints, first_copies

# Merge when a row has this many copies on average, itself included. With fewer, searching again for the
# few tied queries costs less than carrying counts through every vote.
_COPIES_WORTH_MERGING = 1.1


@dataclass(frozen=True)
class Sites:
    """The site of each row, and the number of rows at each site."""

    of_row: Ints
    sizes: Ints

    @classmethod
    def merge(cls, rows: Array) -> tuple[Array, Self | None]:
        """One row for each site, and the sites; or all the rows and None, when copies are rare."""
        prints = fingerprints(rows)
        copies = np.unique_counts(prints).counts
        if copies @ copies <= _COPIES_WORTH_MERGING * len(rows):
            return rows, None
        leader = first_copies(rows, prints)
        leads = leader == np.arange(len(rows))
        of_row = (np.cumsum(leads) - 1)[leader]
        return rows[leads], cls(of_row, np.bincount(of_row))

    def first_rows(self) -> Ints:
        return np.unique(self.of_row, return_index=True)[1]


def site_sums(by_row: Floats, sites: Sites | None) -> Floats:
    return by_row if sites is None else np.bincount(sites.of_row, by_row).astype(np.float64, copy=False)
