"""What a column of Python objects holds. Each distinct cell is looked at once."""

import math
from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any
from uuid import UUID

import numpy as np

from voisin._core.arrays import Array, Ints
from voisin.table.columns import Column, Kind

# Text is taken for numbers that were never parsed when it has this many distinct cells, nine in ten of
# them numbers. Fewer may well be categories, such as 2, 3, 4 and "more".
_UNPARSED_CELLS = 10
_UNPARSED_SHARE = 0.9


def factorize(cells: Sequence[Any]) -> tuple[list[Any], Ints]:
    """The distinct cells in order of appearance, and each cell's position among them."""
    positions = {cell: position for position, cell in enumerate(dict.fromkeys(cells))}
    return list(positions), np.fromiter(map(positions.__getitem__, cells), np.int64, len(cells))


def is_missing(cell: object) -> bool:
    # pandas.NA cannot be compared, and pandas may not be installed.
    return cell is None or type(cell).__name__ == "NAType" or bool(cell != cell)


def seconds(moment: date) -> float:
    """Seconds since 1970. A moment without a time zone is in UTC, so that the machine's zone has no say."""
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, time())
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def read_times(values: Array) -> Column:
    """A datetime64 or timedelta64 array, in seconds."""
    if values.dtype.kind == "m":
        return Column(Kind.NUMBER, values / np.timedelta64(1, "s"))
    return Column(Kind.DATE, (values - np.datetime64(0, "s")) / np.timedelta64(1, "s"))


def read_cells(cells: Sequence[Any], name: str | int, categorical: bool) -> Column:
    """The column that these cells make: categories if they are text or `categorical` says so."""
    try:
        distinct, codes = factorize(cells)
    except TypeError:
        row = next(row for row, cell in enumerate(cells) if type(cell).__hash__ is None)
        raise _unsupported(cells[row], name, row) from None
    if categorical:
        return Column(Kind.CATEGORY, codes, [_level(cell) for cell in distinct])

    def row_of(position: int) -> int:
        return int(np.argmax(codes == position))

    read = [_read(cell) for cell in distinct]
    examples: dict[Kind, int] = {}
    for position, (kind, value) in enumerate(read):
        if value is None:
            raise _unsupported(distinct[position], name, row_of(position))
        if kind is not None:
            examples.setdefault(kind, position)
    if len(examples) > 1:
        found = " but ".join(f"{distinct[at]!r} in row {row_of(at)}" for at in examples.values())
        raise ValueError(f"column {name!r} holds {found}; give its cells one type, and None where missing")
    if Kind.CATEGORY not in examples:
        filled = [cell for cell, (kind, _) in zip(distinct, read, strict=True) if kind is not None]
        flags = filled and all(isinstance(cell, bool | np.bool_) for cell in filled)
        kind = Kind.BOOLEAN if flags else next(iter(examples), Kind.NUMBER)
        return Column(kind, np.array([value for _, value in read])[codes])

    levels = [_level(cell) for cell in distinct]
    if (odd := _unparsed_number(levels)) is not None:
        raise ValueError(
            f"column {name!r} looks like numbers but is text, such as {levels[odd]!r} in row {row_of(odd)}; "
            "convert it to numbers, or to a categorical dtype if it names categories"
        )
    return Column(Kind.CATEGORY, codes, levels)


def rank_levels(column: Column, order: Sequence[Any]) -> tuple[Column, list[str]]:
    """Categories as positions in `order`, and those that are not in it, which count as missing."""
    levels = [_level(cell) for cell in order]
    ranks = {level: rank for rank, level in enumerate(levels)}
    values = np.array([ranks.get(level, math.nan) for level in column.levels], np.float64)[column.values]
    strangers = [level for level in column.levels if level is not None and level not in ranks]
    return Column(Kind.ORDERED, values, levels), strangers


def parse_levels(column: Column, kind: Kind, name: str | int) -> Column:
    """Text as the numbers, or the ISO 8601 dates, that it was said to be."""
    values = []
    for position, text in enumerate(column.levels):
        try:
            if text is None:
                values.append(math.nan)
            else:
                values.append(seconds(datetime.fromisoformat(text)) if kind is Kind.DATE else float(text))
        except ValueError:
            row = np.argmax(column.values == position)
            raise ValueError(f"column {name!r} should hold {kind}s, but has {text!r} in row {row}") from None
    return Column(kind, np.array(values)[column.values])


def _read(cell: object) -> tuple[Kind | None, float | None]:
    """A cell's kind, None if it is missing; and its value, None if its type has no meaning here."""
    if isinstance(cell, str | bytes | UUID):
        return Kind.CATEGORY, math.nan
    if is_missing(cell):
        return None, math.nan
    if isinstance(cell, np.datetime64 | np.timedelta64):
        column = read_times(np.array([cell]))
        return column.kind, column.values[0]
    if isinstance(cell, float | Real | Decimal | np.bool_):
        return Kind.NUMBER, float(Decimal(cell)) if isinstance(cell, int) else float(cell)
    if isinstance(cell, date):
        return Kind.DATE, seconds(cell)
    if isinstance(start := getattr(cell, "start_time", None), date):  # a pandas Period
        return Kind.DATE, seconds(start)
    if isinstance(cell, timedelta):
        return Kind.NUMBER, cell.total_seconds()
    if isinstance(cell, time):
        return Kind.NUMBER, seconds(datetime.combine(date(1970, 1, 1), cell))
    return None, None


def _level(cell: object) -> str | None:
    """A category's name. 3 and 3.0 are one category: a missing cell turns pandas' integers into floats."""
    if is_missing(cell):
        return None
    if isinstance(cell, bool | np.bool_ | float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return str(cell)


def _unparsed_number(levels: Sequence[str | None]) -> int | None:
    """If this text is really a column of numbers, the position of the level that best shows it."""
    texts = {position: level for position, level in enumerate(levels) if level is not None}
    if len(texts) < _UNPARSED_CELLS:
        return None
    words = []
    for position, text in texts.items():
        try:
            float(text)
        except ValueError:
            words.append(position)
            if len(texts) - len(words) < _UNPARSED_SHARE * len(texts):
                return None
    # Nothing but digits may be postcodes, kept as text on purpose.
    return words[0] if words else next((at for at, text in texts.items() if not text.isdigit()), None)


def _unsupported(cell: object, name: str | int, row: int) -> TypeError:
    return TypeError(
        f"column {name!r} holds a {type(cell).__name__} in row {row}; each cell of the table argument "
        "must be a string, a number, a boolean or a date"
    )
