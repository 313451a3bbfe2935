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
from voisin._jit.vector import Vector, convert, full, load
from voisin._structures.scan.codes import BASE, ERROR, FACTS, LENGTH, SLACK, STEP, Codes, encode_queries
from voisin._structures.scan.sweep import STRIPE_ROWS


@struct
class Int8Tiles(NamedTuple):
    panels: NDArray[np.int8]
    facts: NDArray[np.float32]
    query_bytes: NDArray[np.int8]
    starts: NDArray[np.int32]
    weights: NDArray[np.float32]  # (seat, fact): what each fact of a row is multiplied by

    @property
    def row_bytes(self) -> int:
        return 4 * (int(self.panels.shape[1]) + FACTS)

    @method
    def row_lanes(self) -> Vector:
        return full(0.0, TILE_ROWS)

    @method
    def stage(self, first: int, offset: int) -> None:
        pass

    @method
    def score(self, first: int, offset: int, seat: int) -> tuple[Vector, ...]:
        row, group = first + offset, seat // TILE_QUERIES
        row_bytes = pointer(self.panels, (row // PANEL_ROWS, 0, row % PANEL_ROWS))
        words = self.panels.shape[1]
        a, b, c, d = dot_tile(row_bytes, pointer(self.query_bytes, group), pointer(self.starts, group), words)
        facts = pointer(self.facts, (row // STRIPE_ROWS, 0, row % STRIPE_ROWS))
        weights = pointer(self.weights, seat)
        return (
            _weigh(a, facts, weights),
            _weigh(b, facts, pointer(weights, FACTS)),
            _weigh(c, facts, pointer(weights, 2 * FACTS)),
            _weigh(d, facts, pointer(weights, 3 * FACTS)),
        )


@helper
def _weigh(products: Vector, facts: Pointer, weights: Pointer) -> Vector:
    scores = convert(products, np.float32) * load(pointer(facts, STEP * STRIPE_ROWS), TILE_ROWS)
    scores = scores * weights[STEP] + load(pointer(facts, BASE * STRIPE_ROWS), TILE_ROWS)
    scores = scores + load(pointer(facts, ERROR * STRIPE_ROWS), TILE_ROWS) * weights[ERROR]
    return scores + load(pointer(facts, LENGTH * STRIPE_ROWS), TILE_ROWS) * weights[LENGTH]


@struct
class Int8Gauge(NamedTuple):
    """It also sets the tiles' weights, which depend on the limit."""

    facts: NDArray[np.float32]  # of the queries: (seat, fact, 1)
    weights: NDArray[np.float32]
    squares: Floats
    scale: float
    of_gaps: bool

    @method
    def aim(self, seat: int, limit: float) -> float:
        facts, weights = pointer(self.facts, seat), pointer(self.weights, seat)
        error, length = np.float64(facts[ERROR]), np.float64(facts[LENGTH])
        square: float = self.squares[seat]
        reach = loosen(limit) * self.scale * self.scale
        reach += abs(reach) * 2.0**-30  # covers the rounding of an exact key
        sine = math.sqrt(reach / square) if self.of_gaps and reach < square else 1.0
        factor = 2 * (sine + (error / math.sqrt(square) if error * error < square else 1.0)) * (1 + SLACK)
        weights[STEP] = -2 * facts[STEP]
        weights[ERROR] = -factor * length
        weights[LENGTH] = -factor * error - 2 * SLACK * length  # the second part covers the score's own rounding
        bound = reach - square if self.of_gaps or math.isnan(square) else 2 * reach
        return bound + abs(bound) * SLACK + 2.0**-100


def int8_screen(rows: Codes, queries: Floats) -> tuple[Int8Tiles, Int8Gauge]:
    codes, squares = encode_queries(queries, rows.frame)
    weights = np.zeros((len(codes.facts), FACTS), np.float32)
    tiles = Int8Tiles(rows.bytes, rows.facts, codes.bytes, starting_sums(codes.bytes), weights)
    return tiles, Int8Gauge(codes.facts, weights, squares, rows.frame.scale, rows.frame.of_gaps)
