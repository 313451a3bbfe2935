"""The inner product, negated so that the best match comes first."""

from dataclasses import dataclass

import numpy as np

from voisin._core.arrays import Array
from voisin._core.formula import Formula
from voisin._core.points import Points
from voisin._core.sparse import SparseMatrix
from voisin._jit import method
from voisin._jit.vector import Vector
from voisin.metrics.base import KeyForm, Metric, refuse_overflow


class NegatedProducts(Formula):
    @method
    def fold(self, sums: Vector, rows: Vector, coordinate: float, axis: int) -> Vector:
        return sums - rows * coordinate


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
        refuse_overflow(values, self)
        return Points(values)

    def sparse_points(self, rows: SparseMatrix) -> SparseMatrix:
        refuse_overflow(abs(rows).max(axis=1).toarray().reshape(-1, 1), self)
        return rows
