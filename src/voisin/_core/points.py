"""Rows of numbers as structures hold them: checked, copied, and in their own dtype."""

import decimal
import numbers
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from voisin._core.arrays import Array, Floats, Ints
from voisin._core.formula import Formula, Sums
from voisin._jit import method, struct
from voisin._jit.memory import pointer
from voisin._jit.pool import run_in_chunks
from voisin._jit.vector import Vector, convert, gather

_CHUNK_VALUES = 2**16
_FETCHED_BYTES = 2**22  # from a GPU at a time: enough to hide the cost of a call
GATHER_LANES = 4  # rows read side by side: enough to hide the latency of an addition
_NO_DIVISORS = np.empty(0)


@struct
class Points(NamedTuple):
    """Point `i` is `values[i]` in float64, divided by `divisors[i]` if there are divisors."""

    values: Array
    divisors: Floats = _NO_DIVISORS

    def take(self, ids: slice | Ints) -> Floats:
        """The coordinates of some points. The result may be a view."""
        if len(self.divisors):
            return np.divide(self.values[ids], self.divisors[ids, None], dtype=np.float64)
        return self.values[ids].astype(np.float64, copy=False)

    def subset(self, ids: Ints) -> "Points":
        return Points(self.values[ids], self.divisors[ids] if len(self.divisors) else _NO_DIVISORS)

    @method
    def column(self, ids: Vector, axis: int) -> Vector:
        values = convert(gather(pointer(self.values, (0, axis)), ids * self.values.shape[1]), np.float64)
        return values / gather(pointer(self.divisors, 0), ids) if len(self.divisors) else values

    @method
    def fold_column(self, formula: Formula, sums: Sums, ids: Vector, axis: int, coordinate: float) -> Sums:
        return formula.fold(sums, self.column(ids, axis), coordinate, axis)


class BadRowError(Exception):
    """A fault in one row of a block. Whoever knows the block's name and place turns it into a ValueError."""

    def __init__(self, row: int, fault: str) -> None:
        self.row, self.fault = row, fault

    def located(self, name: str, first_row: int = 0) -> ValueError:
        return ValueError(f"Row {first_row + self.row} of {name} {self.fault}.")


def describe_bad_value(value: float, column: int) -> str:
    return (
        f"has {'NaN' if np.isnan(value) else 'an infinite value'} in column {column}, so its distances have no meaning"
    )


def on_host(data: Any, threads: int = 1) -> Any:
    """A PyTorch or CuPy array as a NumPy array, and anything else as it is."""
    is_torch = hasattr(type(data), "__torch_function__")
    if not (is_torch or (hasattr(type(data), "__cuda_array_interface__") and hasattr(data, "get"))):
        return data

    def fetch(part: Any) -> Any:
        if not is_torch:
            return part.get()
        is_narrow = part.is_floating_point() and part.element_size() < 4  # NumPy has no bfloat16 or float8
        return (part.float() if is_narrow else part).numpy(force=True)

    if data.ndim != 2 or data.nbytes <= _FETCHED_BYTES or (is_torch and data.is_cpu):
        return fetch(data)
    # Touching new memory is slower than the bus, so threads share it. The first fetch awaits the caller's stream.
    matrix = np.empty(data.shape, fetch(data[:1]).dtype)
    step = max(1, _FETCHED_BYTES // matrix[0].nbytes)

    def fill(start: int, stop: int) -> None:
        for first in range(start, stop, step):
            matrix[first : first + step] = fetch(data[first : first + step])

    run_in_chunks(fill, len(matrix), step, threads)
    return matrix


def as_matrix(data: ArrayLike, name: str, threads: int = 1) -> Array:
    """`data` as a two-dimensional array of real numbers, without a copy if it already is one."""
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        data = np.ma.filled(data.astype(np.float64), np.nan)
    try:
        matrix = np.asarray(on_host(data, threads))
    except ValueError:
        raise ValueError(_describe_ragged(data, name)) from None
    if matrix.ndim != 2:
        advice = " Use .reshape(-1, 1) for one column or .reshape(1, -1) for one row." * (matrix.ndim == 1)
        shape = "is empty" if matrix.shape == (0,) else f"has shape {matrix.shape}"
        raise ValueError(f"{name} must be a 2-D array with one row for each point, but it {shape}.{advice}")
    if matrix.dtype.kind in "biuf":
        return matrix
    cells = np.array(data, object) if isinstance(data, list | tuple) else matrix  # before one cell changed the rest
    if not all(map(_is_real, set(map(type, cells.flat)))):
        (row, column), cell = next(place for place in np.ndenumerate(cells) if not _is_real(type(place[1])))
        raise ValueError(f"Row {row} of {name} has {cell!r} in column {column}, which is not a real number.")
    try:
        return cells.astype(np.float64)
    except OverflowError:
        return np.where(np.abs(cells) > sys.float_info.max, np.inf, cells).astype(np.float64)


def _is_real(kind: type) -> bool:
    return issubclass(kind, numbers.Real | decimal.Decimal | np.bool_) and not issubclass(kind, np.timedelta64)


def _describe_ragged(data: Any, name: str) -> str:
    lengths = [len(row) if hasattr(row, "__len__") else None for row in data]
    for row, length in enumerate(lengths):
        if length != lengths[0]:
            return f"Row {row} of {name} has length {length} and row 0 has {lengths[0]}: all must have the same length."
    return f"{name} must be a 2-D array with one row for each point, but some of its cells are sequences."


def storage_dtype(dtype: np.dtype[np.generic]) -> np.dtype[np.generic]:
    """The nearest dtype that kernels can read."""
    if dtype.kind == "b":
        return np.dtype(np.uint8)
    if dtype.kind == "f":
        return np.dtype(np.float32 if dtype.itemsize <= 4 else np.float64)
    return dtype.newbyteorder("=")


def finite_copy(matrix: Array, dtype: DTypeLike, threads: int, accept_nan: bool = False) -> Array:
    """A C-ordered copy in `dtype`. Raises BadRowError for the first NaN or infinity."""
    copy = np.empty(matrix.shape, dtype)

    def fill(start: int, stop: int) -> None:
        chunk = copy[start:stop]
        chunk[...] = matrix[start:stop]
        if matrix.dtype.kind == "f" and not np.isfinite(chunk).all():
            for row, column in np.argwhere(np.isinf(chunk) if accept_nan else ~np.isfinite(chunk))[:1]:
                raise BadRowError(start + row, describe_bad_value(chunk[row, column], column))

    for_each_chunk(fill, len(matrix), matrix.shape[1], threads)
    return copy


def for_each_chunk(work: Callable[[int, int], object], count: int, width: int, threads: int) -> None:
    """Cover `count` rows in parallel, with calls of `work(start, stop)` on few enough to stay in cache."""
    step = max(1, _CHUNK_VALUES // width)

    def in_steps(start: int, stop: int) -> None:
        for first in range(start, stop, step):
            work(first, min(first + step, stop))

    run_in_chunks(in_steps, count, 2 * step, threads)
