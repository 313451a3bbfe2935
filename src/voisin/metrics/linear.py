"""Linear maps of rows, which turn weighted and Mahalanobis distances into plain ones.

A row maps to the same bits whatever else is in its batch, which BLAS does not promise.
"""

from typing import NamedTuple

import numpy as np

from voisin._core.arrays import LANES, Array, Floats, round_up
from voisin._core.points import BadRowError, for_each_chunk
from voisin._jit import kernel
from voisin._jit.memory import pointer
from voisin._jit.vector import full, load, store

_CENTRE_SAMPLE = 255
_STRIP = 2 * LANES  # columns of the product at a time: enough chains of additions to hide their latency


class LinearMap(NamedTuple):
    """`(row - centre) * factors`, or `(row - centre) @ factors` if they are a matrix."""

    centre: Floats
    factors: Floats

    @classmethod
    def centred_on(cls, rows: Array, factors: Floats) -> "LinearMap":
        """Gaps do not depend on the centre, but a large offset would cost them digits."""
        sample = np.sort(rows[:: -(-len(rows) // _CENTRE_SAMPLE)], axis=0)
        return cls(sample[len(sample) // 2].astype(np.float64), factors)

    def apply(self, values: Array, threads: int) -> Floats:
        width = self.factors.shape[-1]
        mapped = np.empty((len(values), width))
        if self.factors.ndim == 2:
            padded = np.zeros((len(self.factors), round_up(width, _STRIP)))
            padded[:, :width] = self.factors

        def fill(start: int, stop: int) -> None:
            with np.errstate(over="ignore", invalid="ignore"):
                moved = np.subtract(values[start:stop], self.centre, order="C")
                if self.factors.ndim == 1:
                    mapped[start:stop] = moved * self.factors
                else:
                    products = np.empty((len(moved), padded.shape[1]))
                    _multiply(moved, padded, products)
                    mapped[start:stop] = products[:, :width]
            if not (finite := np.isfinite(mapped[start:stop])).all():
                raise BadRowError(start + int(finite.all(axis=1).argmin()), "overflows float64 once it is scaled")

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
