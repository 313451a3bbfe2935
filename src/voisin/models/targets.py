"""The `y` and the weights of a fit, checked and put in the form that the rules take."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils.validation import column_or_1d

from voisin._core.arrays import Array, Floats, Ints
from voisin._core.checks import choose
from voisin.models.examples import Examples, are_class_numbers
from voisin.table import Table
from voisin.table.cells import factorize, is_missing
from voisin.table.columns import LARGEST


def read_examples(table: Table, y: Any, task: str, sample_weight: Any = None) -> tuple[Examples, Array | None]:
    """The rows with their targets and weights, and the labels of the classes if there are any."""
    classify = choose("task", task, {"auto": None, "classification": True, "regression": False})
    cells, masses = _one_per_row(y, len(table)), _read_sample_weights(sample_weight, len(table))
    if classify is None:
        textual = cells.dtype.kind in "STU" or (cells.dtype == object and any(isinstance(cell, str) for cell in cells))
        classify = textual or are_class_numbers(_read_targets(cells))
    if not classify:
        return Examples.of(table, _read_targets(cells), None, masses), None
    labels, codes = _read_labels(cells)
    return Examples.of(table, codes, len(labels), masses), labels


def _read_labels(labels: Array) -> tuple[Array, Ints]:
    """The sorted classes, and each row's position among them."""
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


def _read_targets(cells: Array) -> Floats:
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


def _read_sample_weights(given: Any, rows: int) -> Floats | None:
    if given is None:
        return None
    weights = np.asarray(given)
    if weights.shape not in ((), (rows,)) or weights.dtype.kind not in "biuf":
        raise ValueError(
            f"sample_weight must hold one number for each of {rows} rows, not {weights.dtype} of shape {weights.shape}"
        )
    weights = np.full(rows, weights, np.float64)
    for row in np.flatnonzero(~((weights >= 0) & (weights <= LARGEST)))[:1].tolist():
        raise ValueError(f"sample_weight is {weights[row]} in row {row}; a weight must be finite, and zero or more")
    return weights


def read_class_weights(given: Any, classes: Array, totals: Floats) -> Floats:
    """A weight for each class, whose rows weigh `totals` so far. Classes that a mapping omits get 1."""
    if isinstance(given, str) and given == "balanced":
        return float(totals[totals > 0].mean()) / np.where(totals > 0, totals, np.inf)
    if not hasattr(given, "items"):
        raise ValueError(f"class_weight must be None, 'balanced' or a mapping from classes to weights, not {given!r}")
    weights = dict.fromkeys(classes.tolist(), 1.0)
    for label, weight in given.items():
        if not (isinstance(weight, Real) and 0 <= float(weight) <= LARGEST):
            raise ValueError(f"class_weight is {weight!r} for {label!r}; a weight must be finite, and zero or more")
        if label in weights:
            weights[label] = float(weight)
        elif any(known not in given for known in weights):  # a fold may lack a class, but then all the rest are named
            raise ValueError(f"class_weight names {label!r}, but the classes are {list(weights)[:12]}")
    return np.array(list(weights.values()))
