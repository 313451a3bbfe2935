"""A `Table` from whatever the user has: a dataframe (through narwhals), an array, or a list of rows."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Protocol

import numpy as np

from voisin._core.arrays import Array
from voisin.table.cells import read_cells, read_times
from voisin.table.columns import LARGEST, Column, Kind, Layout, Table, no_such_column


def read_table(source: object) -> Table:
    """A training table, with the kind of each column inferred."""
    opened = _open(source)
    rows, width = opened.shape
    if not rows or not width:
        lacking = "0 feature(s)" if rows else "0 sample(s)"
        raise ValueError(
            f"the table is empty: found {lacking} (shape=({rows}, {width})) while a minimum of 1 is required."
        )
    return _read(opened, range(width), [None] * width)


def read_like(source: object, layout: Layout, model: str) -> Table:
    """The columns that a fitted `model` uses, matched by name if both tables have names."""
    opened = _open(source)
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
    return _read(opened, positions, [layout.kinds[j] for j in layout.used])


class _Source(Protocol):
    shape: tuple[int, ...]
    names: Sequence[str] | None

    def numbers(self, positions: Sequence[int]) -> Array | None:
        """These columns in one step, if they are plain numbers of one dtype."""

    def column(self, position: int, categorical: bool) -> Column: ...


class _Array:
    names: Sequence[str] | None = None

    def __init__(self, source: Any) -> None:
        try:
            array = np.asarray(source)
        except ValueError:
            raise ValueError("the table's rows must all have the same number of cells") from None
        if array.dtype.kind in "SU" and not isinstance(source, np.ndarray):
            array = np.array(source, dtype=object)  # or numbers beside text would become text
        if np.ma.is_masked(source):
            array = np.where(source.mask, np.array(None), array)
        if array.ndim != 2:
            raise ValueError(
                f"expected a table of rows and columns, got an array of shape {array.shape}. Reshape your "
                "data with reshape(-1, 1) if it is one column, or reshape(1, -1) if it is one row."
            )
        if array.dtype.kind == "c":
            raise ValueError("Complex data not supported: give the real and imaginary parts a column each")
        self._array, self.shape = array, array.shape

    def numbers(self, positions: Sequence[int]) -> Array | None:
        if self._array.dtype.kind not in "biuf":
            return None
        return self._array if len(positions) == self.shape[1] else self._array.take(positions, axis=1)

    def column(self, position: int, categorical: bool) -> Column:
        cells = self._array[:, position]
        if not categorical and cells.dtype.kind in "mM":
            return read_times(cells)
        if not categorical and cells.dtype.kind in "biufSU":
            with suppress(ValueError):  # an array of strings has no other way to hold numbers
                return Column(Kind.NUMBER, cells.astype(np.float64))
        return read_cells(cells.tolist(), position, categorical)


class _Frame:
    def __init__(self, frame: Any) -> None:
        self._frame, self.shape = frame, frame.shape
        self._labels, self._dtypes = frame.columns, frame.schema.dtypes()
        self.names: Sequence[str] | None = [str(label) for label in self._labels]

    def numbers(self, positions: Sequence[int]) -> Array | None:
        dtype, *others = {self._dtypes[j] for j in positions}
        if others or not (dtype.is_integer() or dtype.is_float()):
            return None
        whole = list(positions) == list(range(self.shape[1]))
        matrix: Array = (self._frame if whole else self._frame[:, list(positions)]).to_numpy()
        return None if matrix.dtype == object else matrix

    def column(self, position: int, categorical: bool) -> Column:
        import narwhals as nw

        series, dtype = self._frame.get_column(self._labels[position]), self._dtypes[position]
        if not categorical and dtype == nw.Datetime:
            if dtype.time_zone is not None:
                series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
            if (moments := series.to_numpy()).dtype.kind == "M":
                return read_times(moments)
        plain = dtype.is_integer() or dtype.is_float() or dtype.is_boolean()
        if not categorical and plain and (values := series.to_numpy()).dtype != object:
            return Column(Kind.NUMBER, values)
        declared = dtype in (nw.Categorical, nw.Enum)
        return read_cells(series.to_list(), str(self._labels[position]), categorical or declared)


def _open(source: object) -> _Source:
    if isinstance(source, np.ndarray | list | tuple):
        return _Array(source)
    if hasattr(source, "toarray"):
        raise TypeError("sparse tables are not supported; convert it with .toarray()")
    import narwhals as nw  # arrays and the command line start faster without it

    frame = nw.from_native(source, eager_only=True, pass_through=True)
    return _Frame(frame) if isinstance(frame, nw.DataFrame) else _Array(source)


def _read(source: _Source, positions: Sequence[int], kinds: Sequence[Kind | None]) -> Table:
    def name(at: int) -> str | int:
        return positions[at] if source.names is None else source.names[positions[at]]

    def column(at: int) -> Column:
        kind = kinds[at]
        found = source.column(positions[at], categorical=kind is Kind.CATEGORY)
        if kind is None or kind is found.kind:
            return found
        texts = [level for level in found.levels if level is not None]
        if found.kind is Kind.CATEGORY and texts:
            row = np.argmax(found.values == found.levels.index(texts[0]))
            raise ValueError(f"column {name(at)!r} held {kind}s in training, but {texts[0]!r} in row {row}")
        if found.kind is not Kind.CATEGORY and not np.isnan(found.values).all():
            raise ValueError(f"column {name(at)!r} held {kind}s in training, but holds {found.kind}s here")
        return Column(kind, np.full(len(found.values), np.nan))

    names = None if source.names is None else [source.names[j] for j in positions]
    numbers = source.numbers(positions) if set(kinds) <= {None, Kind.NUMBER} else None
    if numbers is None:
        table = Table.of([column(at) for at in range(len(positions))], names)
    else:
        table = Table(numbers, [Kind.NUMBER] * len(positions), names)

    values = table.values
    if values.dtype.kind == "f" and values.size:
        extremes = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
        if np.abs(np.array(extremes, np.longdouble)).max() > LARGEST:
            row, at = np.argwhere(np.abs(values) > np.float64(LARGEST))[0].tolist()
            raise ValueError(
                f"column {name(at)!r} holds {values[row, at]} in row {row}; "
                f"numbers must lie within ±{LARGEST:g}, or be NaN where missing"
            )
    return table
