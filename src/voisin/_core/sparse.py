"""Sparse rows, as SciPy's compressed rows with sorted columns, float64 values and no stored zeros."""

from typing import Any, TypeAlias

import numpy as np

from voisin._core.points import BadRowError, describe_bad_value

SparseMatrix: TypeAlias = Any


def is_sparse(data: object) -> bool:
    return hasattr(type(data), "tocsr")  # asking SciPy would mean importing it


def as_sparse(data: Any, name: str) -> SparseMatrix:
    """A checked copy of a sparse or dense matrix. Raises BadRowError for the first NaN or infinity."""
    from scipy.sparse import csr_array

    if data.ndim != 2 or data.dtype.kind not in "biuf":
        raise ValueError(f"{name} must be a 2-D matrix of real numbers, not {data.ndim}-D of {data.dtype}.")
    try:
        # SciPy's conversions trust their input. Copying checks the other formats.
        given = data.copy() if is_sparse(data) else data.astype(np.float64)
        if hasattr(given, "check_format"):
            given.check_format(full_check=True)
    except ValueError as error:
        raise ValueError(f"{name} is not a valid sparse matrix: {error}") from None
    rows = csr_array(given)
    rows.has_canonical_format = rows.has_sorted_indices = False  # whatever the user's matrix claimed
    rows.sum_duplicates()
    rows.data = rows.data.astype(np.float64, copy=False)
    rows.eliminate_zeros()
    for entry in np.flatnonzero(~np.isfinite(rows.data))[:1].tolist():
        raise BadRowError(row_of_entry(rows, entry), describe_bad_value(rows.data[entry], rows.indices[entry]))
    return rows


def row_of_entry(rows: SparseMatrix, entry: int) -> int:
    return int(np.searchsorted(rows.indptr, entry, side="right")) - 1
