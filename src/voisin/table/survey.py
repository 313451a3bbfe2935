"""What the defaults notice in a training table: columns that say nothing, and columns that share a unit."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from voisin._core.arrays import Array
from voisin.table.columns import Kind, Table

# From this many columns on, a table may be pixels or an embedding, and its dtype is worth keeping.
WIDE = 32

# Columns share a unit if nine in ten have a range within this factor of the largest. Pixels at the edge of
# an image vary less than those in the middle; measurements in mixed units differ by far more.
_RANGE_RATIO = 8

# In a shorter table, distinct or consecutive values are no sign of an identifier.
_ROWS_TO_TELL = 20

# Text with this many distinct values a row identifies rows: names repeat, but seldom.
_DISTINCT_SHARE = 0.9

_IDENTIFIER_NAME = re.compile(
    r"(?i:|id|idx|index|key|no\.?|#|row[ _.]?(names?|num(ber)?|id)?|unnamed: \d+|.*[ _.-]id|id[ _.-].*)"
    r"|.*[a-z]I[dD]"
)


def ranges(values: Array) -> Array:
    """Each column's largest value less its smallest; NaN if it has none."""
    extent: Array = np.fmax.reduce(values).astype(np.float64) - np.fmin.reduce(values)
    return extent


def surveyed(table: Table, stated: Collection[int]) -> Table:
    """A training table with its identifiers noted, since a part of its rows may not show them for what they are."""
    table = replace(table, stated=stated)
    return replace(table, identifying=identifiers(table))


def identifiers(table: Table) -> list[int]:
    """The columns that only tell rows apart: free text, row numbers, and whole numbers named as ids."""
    inferred = [j for j in range(len(table.kinds)) if j not in table.stated]
    return [j for j in inferred if j in table.identifying or (len(table) >= _ROWS_TO_TELL and _identifies(table, j))]


def _identifies(table: Table, position: int) -> bool:
    column = table.values[:, position]
    if table.kinds[position] is Kind.CATEGORY:
        levels = table.levels[position]
        counts = np.bincount(column.astype(np.int64), minlength=len(levels))
        named = counts[[level is not None for level in levels]]
        return bool(named.sum() >= _ROWS_TO_TELL and np.count_nonzero(named) >= _DISTINCT_SHARE * named.sum())
    if table.names is None or table.kinds[position] is not Kind.NUMBER:
        return False
    if _IDENTIFIER_NAME.fullmatch(table.names[position].strip()):
        return bool((column % 1 == 0).all() and len(np.unique(column)) >= _DISTINCT_SHARE * len(column))
    head = column[:_ROWS_TO_TELL].tolist()  # rules out nearly every column without a pass over it
    if len(set(head)) < len(head) or not all(0 <= value <= len(column) and value % 1 == 0 for value in head):
        return False
    rising = np.sort(column)
    return bool(rising[0] in (0, 1) and (np.diff(rising) == 1).all())


def share_a_unit(table: Table) -> bool:
    """Whether this is a wide table of like numbers, in which scaling would only amplify the quiet columns."""
    if len(table.kinds) < WIDE or not set(table.kinds) <= {Kind.NUMBER, Kind.BOOLEAN}:
        return False
    extents = ranges(table.values)
    varying = extents[extents > 0]
    return bool(len(varying) and np.quantile(varying, 0.1) * _RANGE_RATIO >= varying.max())


def constants(table: Table) -> list[int]:
    """The columns with the same value in every row, or with none."""
    flat = np.flatnonzero(~(ranges(table.values) > 0))
    missing = np.isnan(table.values[:, flat])
    steady: list[int] = flat[missing.all(axis=0) | ~missing.any(axis=0)].tolist()
    return steady
