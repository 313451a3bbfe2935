"""Rows and queries as int8 codes, with what it takes to bound the error.

A point `x`, moved and scaled into its `Frame`, becomes `step * codes + error`. The step is fitted by least
squares after rounding, which makes the error perpendicular to the codes.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voisin._core.arrays import Floats, Ints, aligned_zeros, round_up
from voisin._core.points import Points, for_each_chunk
from voisin._jit import helper, kernel
from voisin._jit.memory import Pointer, pointer, scratch
from voisin._jit.tile import PANEL_ROWS, QUERY_CODES, ROW_CODES, RUN_WORDS, TILE_QUERIES, CodeRange
from voisin._jit.vector import absolute, convert, full, largest, load, maximum, store, total
from voisin._structures.scan.sweep import STRIPE_ROWS
from voisin.metrics.base import KeyForm, Metric, stretched

# What is known of each point, in float32, rounded to the safe side.
STEP = 0
ERROR = 1  # the length of the error
LENGTH = 2
BASE = 3  # the part of a score that depends on the row alone
FACTS = 4

SLACK = 2.0**-20  # sixteen float32 roundings
_WORD = 4
# A frame is fitted to a sixteenth of the rows, within these bounds.
_FRAME_SAMPLE = 256
_LEAST_FRAME_SAMPLE = 40
# Within this range, a score neither overflows float32 nor loses more than 2**-100 to underflow.
_LEAST_VALUE = 2.0**-50
_GREATEST_VALUE = 2.0**40
_ROUNDING_GROWTH = math.sqrt(2 * RUN_WORDS) / 2  # how far rounding can lengthen half a run
_ROUNDER = 1.5 * 2.0**52  # adding this and taking it away rounds to a whole number


class Frame(NamedTuple):
    """`(point - centre) * stretches * scale` puts typical points at about 1. The scale is a power of two."""

    centre: Floats
    stretches: Floats
    scale: float
    of_gaps: bool  # keys are squared gaps, which moving leaves alone, rather than negated products


def fit_frame(points: Points, ids: Ints, metric: Metric) -> Frame:
    stretches, of_gaps = metric.stretches(points.values.shape[1]), metric.key_form is not KeyForm.NEGATED_PRODUCTS
    sample = points.take(ids[:: -(-len(ids) // min(max(len(ids) // 16, _LEAST_FRAME_SAMPLE), _FRAME_SAMPLE))])
    centre = np.zeros(sample.shape[1])
    with np.errstate(over="ignore"):
        if of_gaps:
            # Winsorised, so that a few wild values cannot drag the centre away from all the others.
            ranked, tail = np.sort(sample, axis=0), len(sample) // 20
            centre = (ranked.clip(ranked[tail], ranked[-1 - tail]) / len(sample)).sum(axis=0)
        reaches = stretched(np.abs(sample - centre), stretches).max(axis=1)
    reaches = np.sort(reaches[reaches > 0])
    exponent = math.frexp(reaches[len(reaches) // 2])[1] if len(reaches) else 0
    return Frame(centre, stretches, 2.0 ** -min(max(exponent, -400), 400), of_gaps)


class Codes(NamedTuple):
    frame: Frame
    bytes: NDArray[np.int8]  # (panel, word, point, 4)
    facts: NDArray[np.float32]  # (block, fact, point)


def encode_rows(points: Points, ids: Ints, metric: Metric, threads: int) -> Codes:
    """The codes of the points with these ascending ids."""
    count, width = len(ids), points.values.shape[1]
    codes = _empty_codes(fit_frame(points, ids, metric), count, PANEL_ROWS, STRIPE_ROWS)

    def fill(start: int, stop: int) -> None:
        chunk = points.take(slice(start, stop) if count == len(points.values) else ids[start:stop])
        _encode_chunk(chunk, ROW_CODES, codes, start)

    for_each_chunk(fill, count, width, threads)
    codes.facts[-1, BASE, count % STRIPE_ROWS or STRIPE_ROWS :] = np.inf  # padding must not look like good rows
    return codes


def encode_queries(queries: Floats, frame: Frame) -> tuple[Codes, Floats]:
    """The codes, and each query's squared length, which is NaN if it is out of range."""
    codes = _empty_codes(frame, len(queries), TILE_QUERIES, 1)
    squares = _encode_chunk(queries, QUERY_CODES, codes, 0)
    return codes, np.where(squares <= (_GREATEST_VALUE / 4) ** 2, squares, np.nan)


def _empty_codes(frame: Frame, count: int, panel: int, block: int) -> Codes:
    count = round_up(count, max(panel, block))
    return Codes(
        frame,
        aligned_zeros((count // panel, -(-len(frame.centre) // _WORD), panel, _WORD), np.int8),
        aligned_zeros((count // block, FACTS, block), np.float32),
    )


def _encode_chunk(chunk: Floats, bounds: CodeRange, codes: Codes, first: int) -> Floats:
    squares, moved = np.empty(len(chunk)), np.zeros(_WORD * codes.bytes.shape[1])
    _encode(chunk, bounds, codes, first, squares, moved)
    return squares


@kernel
def _encode(chunk: Floats, bounds: CodeRange, codes: Codes, first: int, squares: Floats, room: Floats) -> None:
    (_, words, panel, _), block, frame = codes.bytes.shape, codes.facts.shape[2], codes.frame
    moved, centre, stretches = pointer(room, 0), pointer(frame.centre, 0), pointer(frame.stretches, 0)
    for row in range(len(chunk)):
        point = pointer(chunk, row)
        for axis in range(chunk.shape[1]):
            moved[axis] = (point[axis] - centre[axis]) * stretches[axis] * frame.scale if stretches[axis] else 0.0
        reach, longest_half, square = _measure(moved, words)
        in_range = _LEAST_VALUE <= reach <= _GREATEST_VALUE
        gain = min(bounds.largest / reach, (bounds.longest_half - _ROUNDING_GROWTH) / longest_half)
        if not in_range:
            gain = 0.0
            for axis in range(chunk.shape[1]):
                moved[axis] = 0.0

        target = pointer(codes.bytes, ((first + row) // panel, 0, (first + row) % panel))
        products = code_squares = full(0.0, _WORD)
        for word in range(words):
            values = load(pointer(moved, _WORD * word), _WORD)
            rounded = (values * gain + _ROUNDER) - _ROUNDER
            products, code_squares = products + values * rounded, code_squares + rounded * rounded
            store(pointer(target, _WORD * panel * word), convert(rounded, np.int32) + bounds.zero)

        facts = pointer(codes.facts, ((first + row) // block, 0, (first + row) % block))
        if reach > _GREATEST_VALUE:  # so at least four times as long as any query that the screen serves
            facts[BASE * block], squares[row] = _GREATEST_VALUE**2 / 4 if frame.of_gaps else -np.inf, np.nan
            continue
        step = total(products) / total(code_squares) if in_range else 0.0
        error_square = square * (1 + 2.0**-32) - step * total(products) + _LEAST_VALUE**2
        facts[STEP * block] = step
        facts[ERROR * block] = math.sqrt(error_square) * (1 + SLACK)
        facts[LENGTH * block] = math.sqrt(square + _LEAST_VALUE**2) * (1 + SLACK)
        facts[BASE * block] = frame.of_gaps * square * (1 - SLACK) - 2 * error_square * (1 + SLACK)
        squares[row] = square * (1 - 2.0**-32)


@helper
def _measure(moved: Pointer, words: int) -> tuple[float, float, float]:
    """A point's largest magnitude, the length of its longest half of a run, and its squared length."""
    reaches, halves = full(0.0, _WORD), scratch(np.float64, _WORD)
    longest, square = 0.0, 0.0
    for first in range(0, words, RUN_WORDS):
        squares = full(0.0, _WORD)
        for word in range(first, min(first + RUN_WORDS, words)):
            values = load(pointer(moved, _WORD * word), _WORD)
            reaches, squares = maximum(reaches, absolute(values)), squares + values * values
        store(halves, squares)
        longest = max(longest, halves[0] + halves[1], halves[2] + halves[3])
        square += total(squares)
    return largest(reaches), math.sqrt(longest), square
