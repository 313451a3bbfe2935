"""The `y` of a fit, checked and put in the form that the rules take."""

from typing import Any

import numpy as np
from sklearn.utils.validation import column_or_1d

from voisin._core.arrays import Array, Floats, Ints
from voisin.table.cells import factorize, is_missing
from voisin.table.columns import LARGEST


def read_labels(y: Any, rows: int) -> tuple[Array, Ints]:
    """The sorted classes, and each row's position among them."""
    labels = _one_per_row(y, rows)
    if labels.dtype == object:  # hashing the rows is far quicker than sorting them as Python objects
        distinct, codes = factorize(labels.tolist())
        classes = np.array(distinct, dtype=object)
    else:
        classes = np.unique(labels)
        codes = np.searchsorted(classes, labels)
    for position, label in enumerate(classes.tolist()):
        if is_missing(label):
            raise _missing(int(np.argmax(codes == position)))
        if isinstance(label, float) and not label.is_integer():
            raise ValueError(
                f"Unknown label type: y is continuous, with {label} in row {np.argmax(codes == position)}; "
                "use Regressor, or give the classes as text"
            )
    if labels.dtype != object:
        return classes, codes
    if len({isinstance(label, str) for label in classes}) > 1:
        raise ValueError("y mixes text and numbers; give all its labels one type")
    if not isinstance(classes[0], str):
        classes = np.array(classes.tolist())  # scikit-learn's metrics refuse numbers held as objects
    classes, order = np.unique(classes, return_inverse=True)
    return classes, order[codes]


def read_targets(y: Any, rows: int) -> Floats:
    cells = _one_per_row(y, rows)
    try:
        targets = cells.astype(np.float64)
    except (TypeError, ValueError):
        targets = np.array([_number(cell, row) for row, cell in enumerate(cells.tolist())])
    for row in np.flatnonzero(~(np.abs(targets) <= LARGEST))[:1].tolist():
        if np.isnan(targets[row]):
            raise _missing(row)
        raise ValueError(f"y holds {targets[row]} in row {row}; targets must lie within ±{LARGEST:g}")
    return targets


def _number(cell: Any, row: int) -> float:
    try:
        return np.nan if is_missing(cell) else float(cell)
    except (TypeError, ValueError):
        raise ValueError(f"y holds {cell!r} in row {row}, not a number; use Classifier for labels") from None


def _one_per_row(y: Any, rows: int) -> Array:
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    cells = np.asarray(y)
    if cells.dtype.kind == "U" and isinstance(y, list | tuple) and not all(isinstance(c, str) for c in y):
        cells = np.array(y, dtype=object)  # or a NaN among the labels would become the class "nan"
    if cells.dtype.kind in "cmM":
        raise ValueError(f"Complex data not supported, nor dates: y has dtype {cells.dtype}")
    if cells.ndim != 1:
        cells = column_or_1d(cells, warn=True)
    if len(cells) != rows:
        raise ValueError(f"the table has {rows} rows but y has {len(cells)}")
    return cells


def _missing(row: int) -> ValueError:
    return ValueError(f"y is missing (NaN or None) in row {row}; leave out the rows that have no target")
