"""A linear map of rows, which turns Mahalanobis distance into Euclidean.

A row maps to the same bits whatever else is in its batch, which BLAS does not promise.
"""

from typing import NamedTuple

import numpy as np

from voisin._core.arrays import LANES, Array, Floats, round_up
from voisin._core.points import BadRowError, for_each_chunk
from voisin._jit import kernel
from voisin._jit.memory import pointer
from voisin._jit.vector import full, load, store

_STRIP = 2 * LANES  # columns of the product at a time: enough chains of additions to hide their latency


class LinearMap(NamedTuple):
    """`(row - centre) @ factors`."""

    centre: Floats
    factors: Floats

    @classmethod
    def centred_on(cls, rows: Array, factors: Floats) -> "LinearMap":
        """A large offset would cost the gaps their digits. It is taken away only where that rounds nothing:
        from columns whose values are all within a factor of two of one another (Sterbenz's lemma).
        """
        lows, highs = rows.min(axis=0).astype(np.float64), rows.max(axis=0).astype(np.float64)
        return cls(np.where((lows >= highs / 2) | (highs <= lows / 2), lows, 0), factors)

    def apply(self, values: Array, threads: int) -> Floats:
        width = self.factors.shape[1]
        mapped, padded = np.empty((len(values), width)), np.zeros((len(self.factors), round_up(width, _STRIP)))
        padded[:, :width] = self.factors

        def fill(start: int, stop: int) -> None:
            with np.errstate(over="ignore", invalid="ignore"):
                moved = np.subtract(values[start:stop], self.centre, order="C")
            products = np.empty((len(moved), padded.shape[1]))
            _multiply(moved, padded, products)
            mapped[start:stop] = products[:, :width]
            if not (finite := np.isfinite(mapped[start:stop])).all():
                raise BadRowError(start + int(finite.all(axis=1).argmin()), "overflows float64 once it is whitened")

        for_each_chunk(fill, len(values), max(values.shape[1], _STRIP), threads)
        return mapped


@kernel
def _multiply(rows: Floats, matrix: Floats, products: Floats) -> None:
    for strip in range(0, matrix.shape[1], _STRIP):
        for row in range(len(rows)):
            sums, values = full(0.0, _STRIP), pointer(rows, row)
            for axis in range(len(matrix)):
                sums = sums + load(pointer(matrix, (axis, strip)), _STRIP) * values[axis]
            store(pointer(products, (row, strip)), sums)
