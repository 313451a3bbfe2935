"""A table as the models see it: one matrix of numbers, and what each of its columns means."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from enum import StrEnum
from typing import NamedTuple, Self

import numpy as np

from voisin._core.arrays import Array

Levels = Sequence[str | None]

# Squared gaps between numbers up to this size can be summed without overflow.
LARGEST = 1e150

# Columns copied at a time into a row-major matrix: each row then receives whole cache lines.
_STRIPE = 64


class Kind(StrEnum):
    NUMBER = "number"
    DATE = "date"
    CATEGORY = "category"


class Column(NamedTuple):
    """Numbers (booleans are 0 and 1), dates in seconds since 1970, or positions in `levels`.

    A missing number or date is NaN; a missing category is the level None. Levels may repeat.
    """

    kind: Kind
    values: Array
    levels: Levels = ()


@dataclass(frozen=True)
class Table:
    """Columns side by side in the narrowest common dtype. `names` is None if they go by position."""

    values: Array
    kinds: Sequence[Kind]
    names: Sequence[str] | None = None
    levels: Mapping[int, Levels] = field(default_factory=dict)

    @classmethod
    def of(cls, columns: Sequence[Column], names: Sequence[str] | None) -> Self:
        dtype = np.result_type(*{column.values.dtype for column in columns})
        values = np.empty((len(columns[0].values), len(columns)), dtype)
        for start in range(0, len(columns), _STRIPE):
            stripe = [column.values for column in columns[start : start + _STRIPE]]
            values[:, start : start + _STRIPE] = np.stack(stripe).T
        levels = {j: column.levels for j, column in enumerate(columns) if column.kind is Kind.CATEGORY}
        return cls(values, [column.kind for column in columns], names, levels)

    def __len__(self) -> int:
        return len(self.values)

    def rows(self, which: slice | Array) -> Self:
        return type(self)(self.values[which], self.kinds, self.names, self.levels)

    def columns(self, positions: Sequence[int]) -> Self:
        """The columns at these rising positions."""
        if len(positions) == len(self.kinds):
            return self
        return type(self)(
            self.values.take(positions, axis=1),
            [self.kinds[j] for j in positions],
            None if self.names is None else [self.names[j] for j in positions],
            {new: self.levels[old] for new, old in enumerate(positions) if old in self.levels},
        )

    def name(self, position: int) -> str | int:
        return position if self.names is None else self.names[position]


class Layout(NamedTuple):
    """The training table's columns, and the positions of those that a query must have."""

    names: Sequence[str] | None
    kinds: Sequence[Kind]
    used: Sequence[int]


def no_such_column(name: object, names: Sequence[str]) -> str:
    """The end of an error message, with the closest of `names` if one is close."""
    folded = {known.casefold(): known for known in names}
    closest = get_close_matches(str(name).casefold(), folded, n=1)
    if closest:
        return f"no column {name!r}; did you mean {folded[closest[0]]!r}?"
    listed = ", ".join(repr(known[:40]) for known in names[:12]) + (", ..." if len(names) > 12 else "")
    return f"no column {name!r}; the columns are {listed}"
