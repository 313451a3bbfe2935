"""A `Table` from whatever the user has, with each column of the kind inferred, stated, or found in training."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from voisin._core.checks import choose
from voisin.table.cells import parse_levels, rank_levels
from voisin.table.columns import LARGEST, Column, Kind, Layout, Table, by_position, no_such_column
from voisin.table.sources import Source, open_source
from voisin.table.surprises import unseen, warn_of
from voisin.table.survey import surveyed

Kinds = Mapping[Any, str | Sequence[Any]] | None

# What a column is to be read as: a kind, or categories in their order.
_Wanted = Kind | Sequence[Any]


def read_table(source: object, kinds: Kinds = None) -> Table:
    """A training table, with the kind of each column inferred unless `kinds` states it."""
    opened = open_source(source)
    rows, width = opened.shape
    if not rows or not width:
        lacking = "0 feature(s)" if rows else "0 sample(s)"
        raise ValueError(
            f"the table is empty: found {lacking} (shape=({rows}, {width})) while a minimum of 1 is required."
        )
    stated = _stated_kinds(kinds, opened)
    return surveyed(_read(opened, range(width), [stated.get(j) for j in range(width)], training=True), set(stated))


def read_like(source: object, layout: Layout, model: str) -> Table:
    """The columns that a fitted `model` uses, each read as it was in training."""
    opened = open_source(source)
    wanted = [layout.orders.get(j, layout.kinds[j]) for j in layout.used]
    return _read(opened, find_columns(opened, layout, model), wanted, training=False)


def find_columns(opened: Source, layout: Layout, model: str) -> Sequence[int]:
    """Where the columns that `model` uses are: matched by name, if both tables have names."""
    positions = layout.used
    if layout.names is not None and opened.names is not None:
        found = {name: position for position, name in enumerate(opened.names)}
        wanted = [layout.names[j] for j in layout.used]
        for name in wanted:
            if name not in found:
                spare = [other for other in opened.names if other not in layout.names]
                raise ValueError(f"the table has {no_such_column(name, spare or opened.names)}")
        positions = [found[name] for name in wanted]
    elif opened.shape[1] != len(layout.kinds):
        raise ValueError(
            f"X has {opened.shape[1]} features, but {model} is expecting {len(layout.kinds)} features "
            "as input; columns go by position unless both tables have names"
        )
    return positions


def _stated_kinds(kinds: Kinds, source: Source) -> dict[int, _Wanted]:
    if kinds is None:
        return {}
    if not hasattr(kinds, "items"):
        raise TypeError(f"kinds must map columns to their kinds, as in {{'zip': 'category'}}, not {kinds!r}")
    named = {kind.value: kind for kind in Kind if kind is not Kind.ORDERED}
    return {
        position: kind if isinstance(kind, list | tuple) else choose("kind", kind, named)
        for position, kind in by_position("kinds", kinds, source.names, source.shape[1]).items()
    }


def _read_column(source: Source, position: int, wanted: _Wanted | None, training: bool) -> Column:
    name = position if source.names is None else source.names[position]
    if wanted is None and (wanted := source.order(position)) is None:
        return source.column(position, categorical=False)
    if wanted is Kind.IGNORED:
        return Column(Kind.IGNORED, np.zeros(source.shape[0], bool))
    if wanted is Kind.CATEGORY:
        return source.column(position, categorical=True)
    if not isinstance(wanted, Kind):
        column, strangers = rank_levels(source.column(position, categorical=True), wanted)
        if strangers and training:
            raise ValueError(f"column {name!r} holds {strangers[0]!r}, which is not in the order given for it")
        if strangers:
            warn_of(name, unseen(strangers))
        return column

    found = source.column(position, categorical=source.is_text(position))
    if found.kind is Kind.CATEGORY:
        return parse_levels(found, wanted, name)
    if (found.kind is Kind.DATE) != (wanted is Kind.DATE) and not np.isnan(found.values).all():
        raise ValueError(f"column {name!r} should hold {wanted}s, but holds {found.kind}s")
    return found._replace(kind=wanted)


def _read(source: Source, positions: Sequence[int], wanted: Sequence[_Wanted | None], training: bool) -> Table:
    names = None if source.names is None else [source.names[j] for j in positions]
    numbers = source.numbers(positions) if all(kind in (None, Kind.NUMBER) for kind in wanted) else None
    if numbers is None:
        columns = [_read_column(source, j, kind, training) for j, kind in zip(positions, wanted, strict=True)]
        table = Table.of(columns, names)
    else:
        table = Table(numbers, [Kind.NUMBER] * len(positions), names)

    values = table.values
    if values.dtype.kind == "f" and values.size:
        extremes = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
        if np.abs(np.array(extremes, np.longdouble)).max() > LARGEST:
            row, at = np.argwhere(np.abs(values) > np.float64(LARGEST))[0].tolist()
            raise ValueError(
                f"column {positions[at] if names is None else names[at]!r} holds {values[row, at]} in row {row}; "
                f"numbers must lie within ±{LARGEST:g}, or be NaN where missing"
            )
    return table
