"""The int8 screen, for keys that are squared gaps or negated products.

Write a row as `x = x' + e` and a query as `q = q' + f`, where `x'` and `q'` are their codes times their steps,
`e` is perpendicular to `x'`, and `f` to `q'`. Then

    x.q  <=  x'.q' + (sine + |f| / |q|) * (|q| |e| + |f| |x|) + |e|^2

where `sine` is that of the angle between `x` and `q`. It is at most 1, and for a row within `r` of the query
at most `r / |q|`: so the bound is tight both for queries far from all rows and for those deep in a cluster.
The score is `|x|^2` minus twice that, a lower bound on `|x - q|^2 - |q|^2`; for products it leaves out `|x|^2`.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voisin._core.arrays import Floats
from voisin._core.formula import loosen
from voisin._jit import helper, method, struct
from voisin._jit.memory import Pointer, pointer
from voisin._jit.tile import PANEL_ROWS, TILE_QUERIES, TILE_ROWS, dot_tile, starting_sums
from voisin._jit.vector import Vector, convert, full, load, repeat, spread
from voisin._structures.scan.codes import BASE, ERROR, LENGTH, SLACK, STEP, Codes, Frame, encode_queries
from voisin._structures.scan.route import STRIPE_ROWS


@struct
class Int8Screen(NamedTuple):
    rows: Codes
    queries: Codes
    starts: NDArray[np.int32]
    weights: NDArray[np.float32]  # (group, fact, query): what each fact of a row is multiplied by
    squares: Floats
    scale: float
    of_gaps: bool

    @method
    def row_lanes(self) -> Vector:
        return full(0.0, TILE_ROWS)

    @method
    def stage(self, first: int) -> None:
        pass

    @method
    def score(self, first: int, seat: int) -> Vector:
        group = seat // TILE_QUERIES
        products = dot_tile(
            pointer(self.rows.bytes, (first // PANEL_ROWS, 0, first % PANEL_ROWS)),
            pointer(self.queries.bytes, group),
            pointer(self.starts, group),
            self.rows.bytes.shape[1],
        )
        facts = pointer(self.rows.facts, (first // STRIPE_ROWS, 0, first % STRIPE_ROWS))
        weights = pointer(self.weights, group)
        # In this order each step overwrites the last, and the tile stays in registers.
        scores = convert(products, np.float32) * _of_rows(facts, STEP)
        scores = scores * _of_queries(weights, STEP) + _of_rows(facts, BASE)
        scores = scores + _of_rows(facts, ERROR) * _of_queries(weights, ERROR)
        return scores + _of_rows(facts, LENGTH) * _of_queries(weights, LENGTH)

    @method
    def aim(self, seat: int, limit: float) -> float:
        place = (seat // TILE_QUERIES, 0, seat % TILE_QUERIES)
        facts, weights = pointer(self.queries.facts, place), pointer(self.weights, place)
        error, length = np.float64(facts[ERROR * TILE_QUERIES]), np.float64(facts[LENGTH * TILE_QUERIES])
        square = self.squares[seat]
        reach = loosen(limit) * self.scale * self.scale
        reach += abs(reach) * 2.0**-30  # covers the rounding of an exact key
        sine = math.sqrt(reach / square) if self.of_gaps and reach < square else 1.0
        factor = 2 * (sine + (error / math.sqrt(square) if error * error < square else 1.0)) * (1 + SLACK)
        weights[STEP * TILE_QUERIES] = -2 * facts[STEP * TILE_QUERIES]
        weights[ERROR * TILE_QUERIES] = -factor * length
        weights[LENGTH * TILE_QUERIES] = -factor * error - 2 * SLACK * length
        bound = reach - square if self.of_gaps else 2 * reach + 0 * square
        return bound + abs(bound) * SLACK + 2.0**-100


@helper
def _of_rows(facts: Pointer, fact: int) -> Vector:
    return repeat(load(pointer(facts, fact * STRIPE_ROWS), TILE_ROWS), TILE_QUERIES)


@helper
def _of_queries(weights: Pointer, fact: int) -> Vector:
    return spread(load(pointer(weights, fact * TILE_QUERIES), TILE_QUERIES), TILE_ROWS)


def int8_screen(rows: Codes, frame: Frame, of_gaps: bool, queries: Floats) -> Int8Screen:
    codes, squares = encode_queries(queries, frame)
    return Int8Screen(
        rows, codes, starting_sums(codes.bytes), np.zeros_like(codes.facts), squares, frame.scale, of_gaps
    )
