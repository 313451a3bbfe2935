"""A table as the models see it: one matrix of numbers, and what each of its columns means."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from difflib import get_close_matches
from enum import StrEnum
from typing import Any, NamedTuple, Self

import numpy as np

from voisin._core.arrays import Array

Levels = Sequence[str | None]

# Squared gaps between numbers up to this size can be summed without overflow.
LARGEST = 1e150

# Columns copied at a time into a row-major matrix: each row then receives whole cache lines.
_STRIPE = 64


class Kind(StrEnum):
    NUMBER = "number"
    BOOLEAN = "boolean"
    DATE = "date"
    ORDERED = "ordered"
    CATEGORY = "category"
    IGNORED = "ignore"


class Column(NamedTuple):
    """Numbers (booleans are 0 and 1), dates in seconds since 1970, or positions in `levels`.

    A missing number or date is NaN; a missing category is the level None, and NaN if categories are ordered.
    Levels may repeat unless they are ordered.
    """

    kind: Kind
    values: Array
    levels: Levels = ()


@dataclass(frozen=True)
class Table:
    """Columns side by side in the narrowest common dtype. `names` is None if they go by position.

    `levels` has the columns of categories, `orders` those of ordered ones, and `stated` those whose kind was
    given rather than inferred. `identifying` has the identifiers of the table that these rows were taken from.
    """

    values: Array
    kinds: Sequence[Kind]
    names: Sequence[str] | None = None
    levels: Mapping[int, Levels] = field(default_factory=dict)
    orders: Mapping[int, Levels] = field(default_factory=dict)
    stated: Collection[int] = ()
    identifying: Collection[int] = ()

    @classmethod
    def of(cls, columns: Sequence[Column], names: Sequence[str] | None) -> Self:
        dtype = np.result_type(*{column.values.dtype for column in columns})
        values = np.empty((len(columns[0].values), len(columns)), dtype)
        for start in range(0, len(columns), _STRIPE):
            stripe = [column.values for column in columns[start : start + _STRIPE]]
            values[:, start : start + _STRIPE] = np.stack(stripe).T
        levels, orders = (
            {j: column.levels for j, column in enumerate(columns) if column.kind is kind}
            for kind in (Kind.CATEGORY, Kind.ORDERED)
        )
        return cls(values, [column.kind for column in columns], names, levels, orders)

    def __len__(self) -> int:
        return len(self.values)

    def rows(self, which: slice | Array) -> Self:
        return replace(self, values=self.values[which])

    def columns(self, positions: Sequence[int]) -> Self:
        """The columns at these rising positions."""
        if len(positions) == len(self.kinds):
            return self
        return type(self)(
            self.values.take(positions, axis=1),
            [self.kinds[j] for j in positions],
            None if self.names is None else [self.names[j] for j in positions],
            {new: self.levels[old] for new, old in enumerate(positions) if old in self.levels},
            {new: self.orders[old] for new, old in enumerate(positions) if old in self.orders},
        )

    def name(self, position: int) -> str | int:
        return position if self.names is None else self.names[position]

    def cells(self, position: int) -> list[Any]:
        """A column as Python objects, in its own units, with None where it is missing."""
        kind, levels = self.kinds[position], self.levels.get(position) or self.orders.get(position)

        def restore(value: float) -> Any:
            if levels is not None:
                return levels[int(value)]
            if kind is Kind.DATE:
                return datetime(1970, 1, 1) + timedelta(seconds=value)
            return bool(value) if kind is Kind.BOOLEAN and value in (0, 1) else value

        return [None if value != value else restore(value) for value in self.values[:, position].tolist()]


class Layout(NamedTuple):
    """The training table's columns, and the positions of those that a query must have."""

    names: Sequence[str] | None
    kinds: Sequence[Kind]
    used: Sequence[int]
    orders: Mapping[int, Levels]


def by_position(parameter: str, given: Any, names: Sequence[str] | None, width: int) -> dict[int, Any]:
    """A setting that maps columns, by name or position, to something."""
    positions = {str(name): j for j, name in enumerate(names or range(width))}
    for name, _ in given.items():
        if str(name) not in positions:
            raise ValueError(f"{parameter}: the table has {no_such_column(name, list(positions))}")
    return {positions[str(name)]: value for name, value in given.items()}


def no_such_column(name: object, names: Sequence[str]) -> str:
    """The end of an error message, with the closest of `names` if one is close."""
    folded = {known.casefold(): known for known in names}
    closest = get_close_matches(str(name).casefold(), folded, n=1)
    if closest:
        return f"no column {name!r}; did you mean {folded[closest[0]]!r}?"
    listed = ", ".join(repr(known[:40]) for known in names[:12]) + (", ..." if len(names) > 12 else "")
    return f"no column {name!r}; the columns are {listed}"
