"""Tiles that apply the metric's own formula: exactly in float64, or as a screen in float32.

Rows are turned into columns a few at a time, as they are needed, and all the queries of a batch share that.
"""

import math
from typing import NamedTuple

import numpy as np

from voisin._core.arrays import Array, Floats, aligned_zeros, round_up
from voisin._core.formula import Formula, loosen
from voisin._core.points import GATHER_LANES, Points
from voisin._jit import method, struct
from voisin._jit.memory import pointer
from voisin._jit.target import REGISTER_BYTES
from voisin._jit.tile import TILE_QUERIES
from voisin._jit.vector import Vector, count_lanes, counting, full, load, store, zero_registers
from voisin._structures.scan.codes import Frame
from voisin._structures.scan.sweep import rows_per_block
from voisin.metrics.base import Metric, stretched

_REGISTERS = 2  # of rows; with four queries, eight chains of additions hide their latency
_ROUNDING = 2.0**-24  # the relative error of one float32 operation
_LARGEST_QUERY = 2.0**60  # a gap from such a query overflows float32 only if it really is that large


@struct
class FloatTiles(NamedTuple):
    """Keys between rows and queries that were moved into a frame, and rounded to the panel's dtype."""

    points: Points
    formula: Formula
    frame: Frame
    panels: Array  # (tile of the block, axis, row)
    queries: Array  # (group, axis, query)

    @property
    def row_bytes(self) -> int:
        return len(self.frame.centre) * self.panels.itemsize

    @method
    def row_lanes(self) -> Vector:
        return zero_registers(self.panels, _REGISTERS)

    @method
    def stage(self, first: int, offset: int) -> None:
        tile_rows = count_lanes(self.row_lanes())
        for row in range(0, tile_rows, GATHER_LANES):
            which = counting(first + offset + row, len(self.points.values) - 1, GATHER_LANES)
            target = pointer(self.panels, (offset // tile_rows, 0, row))
            for axis in range(len(self.frame.centre)):
                stretch = pointer(self.frame.stretches, axis)[0]
                moved = (self.points.column(which, axis) - pointer(self.frame.centre, axis)[0]) * stretch
                store(pointer(target, axis * tile_rows), moved * self.frame.scale if stretch else full(0.0, moved))

    @method
    def score(self, first: int, offset: int, seat: int) -> tuple[Vector, ...]:
        zeros = self.row_lanes()
        formula, width, start = self.formula, len(self.frame.centre), self.formula.start(zeros)
        a, b, c, d = start, start, start, start
        column, query = pointer(self.panels, offset // count_lanes(zeros)), pointer(self.queries, seat // TILE_QUERIES)
        for axis in range(width):
            rows = load(column, zeros)
            a, b = formula.fold(a, rows, query[0], axis), formula.fold(b, rows, query[1], axis)
            c, d = formula.fold(c, rows, query[2], axis), formula.fold(d, rows, query[3], axis)
            column, query = pointer(column, count_lanes(zeros)), pointer(query, TILE_QUERIES)
        return (
            formula.combine(a, width),
            formula.combine(b, width),
            formula.combine(c, width),
            formula.combine(d, width),
        )


def exact_tiles(points: Points, formula: Formula, queries: Floats, dtype: type) -> FloatTiles:
    """The dtype is float64, unless float32 is known to round nothing."""
    unmoved = Frame(np.zeros(queries.shape[1]), np.ones(queries.shape[1]), 1.0, of_gaps=False)
    return _tiles(points, formula, unmoved, queries, dtype)


def _tiles(points: Points, formula: Formula, frame: Frame, queries: Floats, dtype: type) -> FloatTiles:
    count, width = queries.shape
    itemsize = np.dtype(dtype).itemsize
    tile_rows = _REGISTERS * REGISTER_BYTES // itemsize
    block_rows = min(rows_per_block(width * itemsize), round_up(len(points.values), tile_rows))
    panels = aligned_zeros((block_rows // tile_rows, width, tile_rows), dtype)
    grouped: Array = np.zeros((round_up(count, TILE_QUERIES), width), dtype)
    grouped[:count] = queries
    grouped = grouped.reshape(-1, TILE_QUERIES, width).transpose(0, 2, 1)
    return FloatTiles(points, formula, frame, panels, np.ascontiguousarray(grouped))


@struct
class FloatGauge(NamedTuple):
    """Of float32 keys, for a metric whose key is the `degree`-th power of a norm.

    Rounding moves a coordinate by a share of its distance from the centre, and a row's distance from the
    centre is at most the query's plus their gap. So the norm of the gaps is off by a share of itself, plus a
    `drift` that depends on the query alone.
    """

    degree: float
    scale: float
    drifts: Floats
    slack: float

    @method
    def aim(self, seat: int, limit: float) -> float:
        reach = math.pow(loosen(limit), 1 / self.degree) * self.scale + self.drifts[seat]
        return math.pow(reach, self.degree) * self.slack + 2.0**-100


def float_screen(
    points: Points, metric: Metric, degree: float, queries: Floats, frame: Frame
) -> tuple[FloatTiles, FloatGauge]:
    with np.errstate(over="ignore"):
        moved = stretched(queries - frame.centre, frame.stretches) * frame.scale
        # The sum of the magnitudes is at least any Minkowski norm.
        offsets = np.abs(moved).sum(axis=1)
        offsets[offsets > _LARGEST_QUERY] = np.nan
        tiles = _tiles(points, metric.unweighted_formula, frame, moved, np.float32)
    # The sum takes a rounding for each column. A term takes a few for each power, and more for its exponent.
    slack = math.exp(min(2 * _ROUNDING * (len(frame.centre) + 8 * degree + 64), 100))
    return tiles, FloatGauge(degree, frame.scale, 3 * _ROUNDING * offsets + 2.0**-100, slack)
