"""Euclidean distance after the rows' own spread is divided out, column by column or in every direction."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from voisin._core.arrays import Array, Floats
from voisin._core.points import Points
from voisin.metrics.base import Metric, as_numbers, per_column, refuse_overflow
from voisin.metrics.linear import LinearMap
from voisin.metrics.minkowski import Euclidean, SumOfSquares

MAX_MAHALANOBIS_COLUMNS = 8192  # the covariance takes half a gigabyte, and minutes to decompose
_CHUNK_VALUES = 2**20
_NEGLIGIBLE = 1e-14  # an eigenvalue this small beside the largest, times the width, is rounding


@dataclass(frozen=True, eq=False)
class StandardizedEuclidean(Metric):
    """`sqrt(sum((a - b) ** 2 / variances))`.

    Parameters
    ----------
    variances : array-like, optional
        By default, the sample variances of the index's rows. A column of no variance is left out.
    """

    variances: ArrayLike | None = None
    formula = SumOfSquares()

    def fitted(self, rows: Array) -> Metric:
        if self.variances is None:
            refuse_overflow(rows, self)
            variances = sum(np.square(chunk).sum(axis=0) for chunk in _deviations(rows)) / max(1, len(rows) - 1)
        else:
            variances = per_column("variances", self.variances, rows.shape[1])
        with np.errstate(over="ignore"):
            weights = np.divide(1, variances, out=np.zeros(rows.shape[1]), where=np.greater(variances, 0))
        return Euclidean(weights).fitted(rows)


@dataclass(frozen=True, eq=False)
class Mahalanobis(Metric):
    """`sqrt((a - b) @ precision @ (a - b))`, where the precision is the inverse of the covariance.

    Parameters
    ----------
    covariance, precision : array-like of shape (n_columns, n_columns), optional
        Give at most one. By default the covariance is the sample covariance of the index's rows. If it is
        singular, the directions in which the rows do not vary are left out.

    Examples
    --------
    >>> import voisin
    >>> index = voisin.Index([[-10, 0], [10, 0], [0, -1], [0, 1]], metric="mahalanobis")
    >>> index.query([[6, 0.9]], k=2)[1]
    array([[3, 1]])
    """

    covariance: ArrayLike | None = None
    precision: ArrayLike | None = None
    formula = SumOfSquares()

    def __post_init__(self) -> None:
        if self.covariance is not None and self.precision is not None:
            raise ValueError("Give covariance or precision, not both.")

    def fitted(self, rows: Array) -> Metric:
        count, width = rows.shape
        if width > MAX_MAHALANOBIS_COLUMNS:
            raise ValueError(f"rows has {width} columns, and Mahalanobis takes at most {MAX_MAHALANOBIS_COLUMNS}.")
        with threadpool_limits(1):  # how BLAS rounds depends on its threads
            if self.precision is not None:
                factors = _matrix_root("precision", self.precision, width, exponent=0.5)
            elif self.covariance is not None:
                factors = _matrix_root("covariance", self.covariance, width, exponent=-0.5)
            else:
                refuse_overflow(rows, self)
                covariance = sum(chunk.T @ chunk for chunk in _deviations(rows)) / max(1, count - 1)
                factors = _matrix_root("covariance", covariance, width, exponent=-0.5)
        return Whitened(mapping=LinearMap.centred_on(rows, factors))


@dataclass(frozen=True, eq=False)
class Whitened(Euclidean):
    """Between the images of rows under a linear map. Every Euclidean shortcut applies."""

    mapping: LinearMap = field(kw_only=True, repr=False)

    def points(self, values: Array, threads: int) -> Points:
        return Points(self.mapping.apply(values, threads))


def _deviations(rows: Array) -> Iterator[Floats]:
    """The rows less their mean, in chunks. Measuring from the first row makes a constant column exactly zero."""
    step, origin = max(1, _CHUNK_VALUES // rows.shape[1]), rows[0].astype(np.float64)
    chunks = [rows[start : start + step] for start in range(0, len(rows), step)]
    mean = sum((chunk - origin).sum(axis=0) for chunk in chunks) / len(rows)
    return (chunk - origin - mean for chunk in chunks)


def _inverse_roots(values: Floats) -> Floats:
    roots: Floats = np.divide(1, np.sqrt(values.clip(0)), out=np.zeros(len(values)), where=values > 0)
    return roots


def _matrix_root(name: str, given: ArrayLike, width: int, exponent: float) -> Floats:
    """`F` such that `F @ F.T` is the matrix, for an exponent of 1/2, or its inverse, for -1/2."""
    matrix = as_numbers(given)
    if matrix.shape != (width, width) or matrix.dtype.kind not in "iuf" or not np.isfinite(matrix).all():
        raise ValueError(f"{name} must be a matrix of finite numbers with shape ({width}, {width}).")
    # With a unit diagonal, the columns' units have no say in which directions count as negligible.
    diagonal = np.diag(matrix).astype(np.float64)
    scales = _inverse_roots(diagonal)
    values, vectors = np.linalg.eigh((matrix / 2 + matrix.T / 2) * scales * scales[:, None])
    if diagonal.min() < 0 or values[0] < -1e-6 * values[-1]:
        raise ValueError(f"{name} must be positive semi-definite: some squared distances would be negative.")
    kept = values > _NEGLIGIBLE * width * values[-1]
    if not kept.any():
        return np.zeros((width, 1))
    units = scales if exponent < 0 else np.sqrt(diagonal)
    factors: Floats = units[:, None] * vectors[:, kept] * values[kept] ** exponent
    return factors
