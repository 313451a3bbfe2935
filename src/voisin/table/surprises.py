"""What new rows hold that the training rows did not: unseen categories, and numbers in what may be another unit."""

import warnings
from collections.abc import Iterator, Sequence

import numpy as np

from voisin.table import survey
from voisin.table.columns import Kind, Table

# Fewer training rows say little about a column's range.
_ROWS_TO_TELL = 20

# A column is out of place if most of its values are this many training ranges outside that range, or this many
# times nearer to zero than any training value. Most units differ by more.
_SHIFT = 2
_SHRINKAGE = 8

# A single value is out of place only this many ranges outside: long tails reach a few.
_OUTLIER = 20

_LISTED = 6


class UnfamiliarWarning(UserWarning):
    """New rows hold a category, or numbers of a size, that the training rows did not."""


class Familiar:
    """The categories, and the ranges of the numbers, in a training table.

    Dates are not watched, since new ones are usually later; nor are pixels, of which some are nearly always blank.
    """

    def __init__(self, table: Table) -> None:
        self._levels = {j: _held(table, j) for j in table.levels}
        watched = len(table) >= _ROWS_TO_TELL and not survey.share_a_unit(table)
        self._numeric = [j for j, kind in enumerate(table.kinds) if kind is Kind.NUMBER and watched]
        numbers = table.columns(self._numeric).values
        self._lows, self._highs = (extreme.reduce(numbers).astype(np.float64) for extreme in (np.fmin, np.fmax))

    def surprises(self, table: Table) -> Iterator[tuple[str | int, str]]:
        """Each column of these rows that is out of place, and what it holds."""
        for j, known in self._levels.items():
            if strangers := sorted(level for level in _held(table, j) - known if level is not None):
                yield table.name(j), unseen(strangers)
        if not self._numeric:
            return
        numbers, lows, highs = table.columns(self._numeric).values, self._lows, self._highs
        extents = np.where(highs > lows, highs - lows, np.inf)
        far = (numbers < lows - _SHIFT * extents) | (numbers > highs + _SHIFT * extents)
        far |= np.abs(numbers) < np.maximum(lows, -highs) / _SHRINKAGE
        for at in np.flatnonzero(far.any(axis=0)).tolist():
            odd, column = numbers[far[:, at], at].astype(np.float64), numbers[:, at]
            excess = np.maximum(lows[at] - odd, odd - highs[at])
            if 2 * len(odd) > np.count_nonzero(column == column) or excess.max() > _OUTLIER * extents[at]:
                finding = f"{odd[excess.argmax()]:g}, far outside its training range of {lows[at]:g} to {highs[at]:g}"
                yield table.name(self._numeric[at]), f"{finding}; is it in another unit?"


def unseen(strangers: Sequence[str]) -> str:
    rest = f" and {len(strangers) - _LISTED:,} more" if len(strangers) > _LISTED else ""
    return ", ".join(repr(level[:40]) for level in strangers[:_LISTED]) + f"{rest}, never seen in training."


def warn_of(column: str | int, finding: str) -> None:
    warnings.warn(f"column {column!r} holds {finding}", UnfamiliarWarning, stacklevel=4)


def _held(table: Table, position: int) -> set[str | None]:
    return {table.levels[position][code] for code in np.unique(table.values[:, position]).astype(np.int64).tolist()}
