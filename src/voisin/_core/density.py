"""The collector that sums a kernel over the rows around a query, and gives the sum's logarithm.

A kernel with an edge takes the rows within it. One without is summed relative to its largest term so far, so
that it cannot underflow, and takes the rows that could together move the sum by more than a given share.
Terms are added as the structure offers them, so the last bits of a sum depend on the method.
"""

import enum
import math
import sys
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from voisin._core.arrays import Floats, Ints
from voisin._core.formula import Formula
from voisin._jit import helper, method, struct
from voisin._jit.memory import Pointer, lowest_bit, without_lowest_bit

_NO_PEAK = -sys.float_info.max  # finite, since a term of -inf is subtracted from it


class Shape(enum.IntEnum):
    """Kernels, as functions of u: a distance in bandwidths. From `TOPHAT` on, they are zero unless u < 1."""

    GAUSSIAN = enum.auto()  # exp(-u²/2)
    EXPONENTIAL = enum.auto()  # exp(-u)
    TOPHAT = enum.auto()  # 1
    EPANECHNIKOV = enum.auto()  # 1 - u²
    LINEAR = enum.auto()  # 1 - u
    COSINE = enum.auto()  # cos(πu/2)


@helper
def _height_inside_edge(shape: int, u: float) -> float:
    if shape == Shape.TOPHAT:
        return 1.0
    if shape == Shape.EPANECHNIKOV:
        return 1 - u * u
    return 1 - u if shape == Shape.LINEAR else math.cos(math.pi / 2 * u)


@struct
class DensityCollector(NamedTuple):
    formula: Formula
    wanted: int
    shape: int
    bandwidth: float
    depth: float  # a row is left out if the logarithm of its kernel is this far below that of the largest term
    weights: Floats  # their logarithms, for a kernel without an edge
    limits: Floats
    queries: Ints
    peaks: Floats  # a seat's sum is `sums * exp(peaks)`
    sums: Floats
    out_logs: Floats

    @method
    def begin(self, seat: int, query: int) -> None:
        has_edge = self.shape >= Shape.TOPHAT
        self.queries[seat], self.sums[seat], self.peaks[seat] = query, 0.0, 0.0 if has_edge else _NO_PEAK
        self.limits[seat] = self.formula.limit_at(self.bandwidth) if has_edge else np.inf

    @method
    def offer(self, seat: int, keys: Pointer, ids: Pointer, lanes: int) -> None:
        total, peak = self.sums[seat], self.peaks[seat]
        while lanes:
            place, lanes = lowest_bit(lanes), without_lowest_bit(lanes)
            u, weight = self.formula.report(keys[place]) / self.bandwidth, self.weights[ids[place]]
            if self.shape >= Shape.TOPHAT:
                total += weight * _height_inside_edge(self.shape, u) if u < 1 else 0.0
                continue
            term = weight - (u * u / 2 if self.shape == Shape.GAUSSIAN else u)
            if term <= peak:
                total += math.exp(term - peak)
            else:
                total, peak = total * math.exp(peak - term) + 1, term
        if peak > self.peaks[seat]:
            fall = self.depth - peak
            reach = math.sqrt(2 * fall) if self.shape == Shape.GAUSSIAN else fall
            self.limits[seat] = self.formula.limit_at(reach * self.bandwidth)
        self.sums[seat], self.peaks[seat] = total, peak

    @method
    def tighten(self, seat: int) -> None:
        pass

    @method
    def finish(self, seat: int) -> None:
        self.out_logs[self.queries[seat]] = self.peaks[seat] + math.log(self.sums[seat])


@dataclass(slots=True)
class Density:
    """Asks for `log(sum(weight * kernel(distance / bandwidth)))`, leaving out at most `tolerance` of each sum.

    There is a weight for each row. They add up to 1, and `log_weights` has their logarithms.
    """

    formula: Formula
    shape: Shape
    bandwidth: float
    tolerance: float
    weights: Floats
    log_weights: Floats
    logs: Floats
    k: int = 0

    def collector(self, seats: int) -> DensityCollector:
        return DensityCollector(
            self.formula,
            sys.maxsize,
            int(self.shape),
            self.bandwidth,
            -math.log(min(max(self.tolerance, sys.float_info.epsilon / 2), 1)),
            self.weights if self.shape >= Shape.TOPHAT else self.log_weights,
            np.full(seats, np.nan),
            np.empty(seats, np.int64),
            np.empty(seats),
            np.empty(seats),
            self.logs,
        )
