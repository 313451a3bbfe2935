"""Scalings, fitted on the training rows. Each maps a matrix of numbers to a new one, and NaN to NaN."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from voisin._core.arrays import Array, Floats
from voisin.table.columns import LARGEST

Scaling = Callable[[Array], Floats]

# The automatic scaling measures a column's spread without this share of its values at either end, so
# that an outlier or a sentinel such as -9999 cannot flatten the rest.
_TAIL = 0.025

# Beyond this many spreads from the centre it grows logarithmically: such a row is far, but its other
# columns still count.
_LINEAR_RANGE = 2.0


@dataclass(frozen=True)
class _Affine:
    centres: Floats
    spreads: Floats

    def __call__(self, numbers: Array) -> Floats:
        scaled: Floats = numbers - self.centres
        with np.errstate(over="ignore"):
            scaled /= self.spreads
        return scaled.clip(-LARGEST, LARGEST, out=scaled)


class _Tamed(_Affine):
    def __call__(self, numbers: Array) -> Floats:
        scaled = super().__call__(numbers)
        far = np.abs(scaled) > _LINEAR_RANGE
        tails = scaled[far]
        scaled[far] = np.copysign(_LINEAR_RANGE + np.log1p(np.abs(tails) - _LINEAR_RANGE), tails)
        return scaled


class _Ranks:
    """The share of training values below, counting equal ones as half; linear between training values."""

    def __init__(self, numbers: Array) -> None:
        self._knots = []
        for column in numbers.T:
            values, counts = np.unique(present(column), return_counts=True)
            self._knots.append((values, (counts.cumsum() - counts / 2) / counts.sum()))

    def __call__(self, numbers: Array) -> Floats:
        scaled = np.empty(numbers.shape)
        for j, knots in enumerate(self._knots):
            column = numbers[:, j].astype(np.float64)
            scaled[:, j] = np.where(np.isnan(column), np.nan, np.interp(column, *knots))
        return scaled


def present(column: Array) -> Floats:
    """The values that are not missing; a single zero if all are."""
    values = column.astype(np.float64)
    missing = np.isnan(values)
    if not missing.any():
        return values
    return np.zeros(1) if missing.all() else values[~missing]


def _fit(form: type[_Affine], measure: Callable[[Floats], tuple[float, float]], numbers: Array) -> Scaling:
    centres, spreads = np.array([measure(present(column)) for column in numbers.T]).reshape(-1, 2).T
    return form(centres.copy(), np.where(spreads > 0, spreads, 1.0))


def _standard(values: Floats) -> tuple[float, float]:
    low, extent = _minmax(values)
    if not extent:
        return low, 0.0  # the mean of equal values is rounded, and their deviation would be that error
    unit = np.ldexp(1.0, np.frexp(extent)[1])  # keeps the squares of tiny values from vanishing
    return values.mean(), (values / unit).std() * unit


def _minmax(values: Floats) -> tuple[float, float]:
    return values.min(), np.ptp(values)


def _robust(values: Floats) -> tuple[float, float]:
    low, median, high = np.quantile(values, [0.25, 0.5, 0.75])
    return median, high - low or _standard(values)[1]


def _winsorised(values: Floats) -> tuple[float, float]:
    values = np.sort(values)
    low, high = values[0], values[-1]
    if not ((values > low) & (values < high)).any():
        return (low + high) / 2, (high - low) / 2  # a rare flag must not outweigh a balanced one
    cut = int(np.ceil(_TAIL * (len(values) - 1)))
    centre, spread = _standard(values.clip(values[cut], values[-1 - cut]))
    return centre, spread or _standard(values)[1]


SCALINGS: dict[str, Callable[[Array], Scaling]] = {
    "auto": partial(_fit, _Tamed, _winsorised),
    "standard": partial(_fit, _Affine, _standard),
    "minmax": partial(_fit, _Affine, _minmax),
    "robust": partial(_fit, _Affine, _robust),
    "rank": _Ranks,
}
