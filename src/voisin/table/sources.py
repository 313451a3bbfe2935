"""What a user may give as a table: a dataframe (through narwhals), or anything that makes an array."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Protocol

import numpy as np

from voisin._core.arrays import Array, Ints
from voisin.table.cells import read_cells, read_times
from voisin.table.columns import Column, Kind

# For some columns by position, some rows and their new cells.
Fills = Mapping[int, tuple[Ints, list[Any]]]


class Source(Protocol):
    shape: tuple[int, ...]
    names: Sequence[str] | None

    def numbers(self, positions: Sequence[int]) -> Array | None:
        """These columns in one step, if they are plain numbers of one dtype."""

    def column(self, position: int, categorical: bool) -> Column: ...

    def is_text(self, position: int) -> bool:
        """Whether every cell that is not missing is a string."""

    def order(self, position: int) -> Sequence[Any] | None:
        """The categories from least to greatest, if the column's type orders them."""

    def cells(self, position: int, rows: Ints) -> list[Any]: ...

    def select(self, positions: Sequence[int]) -> Any:
        """These columns as they are, in a table of the user's own kind."""

    def filled(self, fills: Fills) -> Any:
        """A copy with some cells replaced, in a table of the user's own kind."""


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

    def is_text(self, position: int) -> bool:
        return self._array.dtype.kind == "U"

    def order(self, position: int) -> None:
        return None

    def cells(self, position: int, rows: Ints) -> list[Any]:
        return list(self._array[rows, position])

    def select(self, positions: Sequence[int]) -> Array:
        return self._array.take(positions, axis=1)

    def filled(self, fills: Fills) -> Array:
        array = self._array.astype(object if fills and self._array.dtype.kind in "SU" else self._array.dtype)
        for position, (rows, cells) in fills.items():
            array[rows, position] = cells
        return array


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
        plain = dtype.is_integer() or dtype.is_float() or dtype == nw.Boolean
        if not categorical and plain and (values := series.to_numpy()).dtype != object:
            return Column(Kind.BOOLEAN if dtype == nw.Boolean else Kind.NUMBER, values)
        declared = dtype in (nw.Categorical, nw.Enum)
        return read_cells(series.to_list(), str(self._labels[position]), categorical or declared)

    def is_text(self, position: int) -> bool:
        import narwhals as nw

        return bool(self._dtypes[position] == nw.String)

    def order(self, position: int) -> Sequence[Any] | None:
        import narwhals as nw

        dtype = self._dtypes[position]
        return list(dtype.categories) if dtype == nw.Enum else None

    def cells(self, position: int, rows: Ints) -> list[Any]:
        return list(self._frame.get_column(self._labels[position])[rows].to_list())

    def select(self, positions: Sequence[int]) -> Any:
        return self._frame[:, list(positions)].to_native()

    def filled(self, fills: Fills) -> Any:
        import narwhals as nw

        frame = self._frame.clone()
        for position, (rows, cells) in fills.items():
            column = np.array(frame.get_column(self._labels[position]).to_list(), object)
            column[rows] = cells
            # A mean is no whole number, and a column with no value may have any type: those are inferred anew.
            dtype = self._dtypes[position]
            inferred = dtype.is_integer() or dtype in (nw.Decimal, nw.Object, nw.Unknown) or len(rows) == len(column)
            if dtype == nw.Categorical and frame.implementation.is_pyarrow():
                inferred |= not isinstance(cells[0], str)  # narwhals makes Arrow dictionaries of text only
            kept = None if inferred else dtype
            values = [float(cell) for cell in column] if isinstance(cells[0], float) else column.tolist()
            frame = frame.with_columns(
                nw.new_series(self._labels[position], values, kept, backend=frame.implementation)
            )
        return frame.to_native()


def open_source(source: object) -> Source:
    if isinstance(source, np.ndarray | list | tuple):
        return _Array(source)
    if hasattr(source, "toarray"):
        raise TypeError("sparse tables are not supported; convert it with .toarray()")
    import narwhals as nw  # arrays and the command line start faster without it

    frame = nw.from_native(source, pass_through=True)
    if isinstance(frame, nw.LazyFrame | Mapping):
        raise TypeError(f"a {type(source).__name__} is not a table; collect it into a dataframe first")
    return _Frame(frame) if isinstance(frame, nw.DataFrame) else _Array(source)
