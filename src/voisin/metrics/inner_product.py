"""The inner product, negated so that the best match comes first."""

from dataclasses import dataclass

import numpy as np

from voisin._core.arrays import Array
from voisin._core.formula import Formula
from voisin._core.points import BadRowError, Points
from voisin._jit import method
from voisin._jit.vector import Vector
from voisin.metrics.base import KeyForm, Metric

_LARGEST_VALUE = 1e150  # so that no sum of products overflows: infinities of both signs would make NaN


class NegatedProducts(Formula):
    @method
    def fold(self, keys: Vector, rows: Vector, coordinate: float) -> Vector:
        return keys - rows * coordinate


@dataclass(frozen=True)
class InnerProduct(Metric):
    """`-sum(a * b)`. It can be negative, and a row need not be nearest to itself."""

    formula = NegatedProducts()
    key_form = KeyForm.NEGATED_PRODUCTS
    per_axis = False
    least_distance = -np.inf

    def largest_whole_key(self, reach: float, width: int) -> float:
        return width * reach * reach

    def points(self, values: Array, threads: int) -> Points:
        if values.dtype == np.float64 and max(values.max(), -values.min()) > _LARGEST_VALUE:
            row, column = np.argwhere(np.abs(values) > _LARGEST_VALUE)[0]
            raise BadRowError(row, f"has a value beyond {_LARGEST_VALUE} in column {column}, which could overflow")
        return Points(values)
