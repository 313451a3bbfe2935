"""Building a k-d tree, one level at a time, with all the parts of a level split in parallel.

A part is split on its widest column at the median of a sample. Values equal to the median all go to the
emptier side, so siblings never share a value: a column of flags would otherwise prune nothing.
"""

import math

import numpy as np

from voisin._core.arrays import CACHE_LINE, LANES, Array, Floats, Ints, aligned_zeros, round_up
from voisin._core.order import arrange, draw
from voisin._core.points import Points, for_each_chunk
from voisin._jit import helper, kernel
from voisin._jit.memory import Pointer, pointer, scratch
from voisin._jit.pool import run_in_chunks
from voisin._structures.kdtree.layout import CONSTANT_LEAF, LEAF, ROUNDS, Nodes, Rows, Splits

_LARGEST_SAMPLE = 1023
_SAMPLE_ROOM = _LARGEST_SAMPLE + LANES
_VALUES_PER_CHUNK = 2**16  # about 50 microseconds of work, which is worth waking a thread for


def build(points: Points, stretches: Floats, leaf_size: int, threads: int) -> tuple[Rows, Nodes, Splits, int]:
    """The tree's arrays, and the number of its levels."""
    rows = _transpose(points, threads)
    count, width = points.values.shape
    needed_rounds = max(1, math.ceil(math.log2(count / leaf_size)))
    # Data that only splits unevenly, such as one-hot rows, ends in large leaves instead of a long chain.
    most_levels = 3 * math.ceil(needed_rounds / ROUNDS) + 2
    levels: list[tuple[Array, ...]] = []
    starts, stops, node_count = np.array([0]), np.array([count]), 1
    # The root takes the odd rounds, so that the many nodes at the bottom are full.
    first_round = -needed_rounds % ROUNDS
    while len(starts):
        edges, splits = _split_nodes(rows, stretches, starts, stops, first_round, leaf_size, threads)
        last_split_worked = np.repeat(splits.cuts[:, 1::2] < np.inf, 2, axis=1)
        grows = last_split_worked & (np.diff(edges) > 2 * leaf_size) & (len(levels) + 1 < most_levels)
        starts, stops, first_round = edges[:, :-1][grows], edges[:, 1:][grows], 0
        children = np.full(grows.shape, LEAF, np.int32)
        children[grows] = np.arange(node_count, node_count + len(starts))
        node_count += len(starts)
        levels.append((edges, children, *splits))

    edges, children, axes, cuts = map(np.concatenate, zip(*levels, strict=True))
    nodes = Nodes(edges, children, aligned_zeros((node_count, width, 2, LANES), rows.columns.dtype))
    for level in reversed(levels):
        node_count -= len(level[0])
        _bound_level(rows, nodes, node_count, len(level[0]), leaf_size, threads)
    _mark_constant_leaves(rows, nodes)
    return rows, nodes, Splits(axes, cuts), len(levels)


def _transpose(points: Points, threads: int) -> Rows:
    count, width = points.values.shape
    fits_float32 = np.can_cast(points.values.dtype, np.float32) and not len(points.divisors)
    dtype = np.dtype(np.float32 if fits_float32 else np.float64)
    # An odd number of cache lines keeps the columns of one leaf from competing for the same cache set.
    line = CACHE_LINE // dtype.itemsize
    stride = round_up(count + LANES, 2 * line) + line
    rows = Rows(aligned_zeros((width, stride), dtype), np.arange(count + LANES))

    def fill(start: int, stop: int) -> None:
        rows.columns[:, start:stop] = points.take(slice(start, stop)).T

    for_each_chunk(fill, count, width, threads)
    return rows


def _split_nodes(
    rows: Rows, stretches: Floats, starts: Array, stops: Array, first_round: int, leaf_size: int, threads: int
) -> tuple[Ints, Splits]:
    """Divide each range of slots among the children of a node."""
    count = len(starts)
    edges = np.empty((count, LANES + 1), np.int64)
    edges[:, 0], edges[:, 1:] = starts, stops[:, None]
    splits = Splits(np.zeros((count, LANES), np.int32), np.full((count, LANES), np.inf))
    values = int((stops - starts).sum()) * len(rows.columns)
    for done in range(ROUNDS - first_round):
        lanes, parts = LANES >> (first_round + done), count << done

        def split(start: int, stop: int, lanes: int = lanes) -> None:
            _split_parts(rows, stretches, edges, splits, lanes, start, stop, leaf_size)

        run_in_chunks(split, parts, max(1, _VALUES_PER_CHUNK * parts // values), threads)
    return edges, splits


@kernel
def _split_parts(
    rows: Rows, stretches: Floats, edges: Ints, splits: Splits, lanes: int, first: int, last: int, leaf_size: int
) -> None:
    """Split some of the parts that span `lanes` lanes each."""
    for part in range(first, last):
        node, lane = part * lanes // LANES, part * lanes % LANES
        start, stop = edges[node, lane], edges[node, lane + lanes]
        middle, upper = stop, lane + lanes // 2
        if stop - start > leaf_size:
            axis, cut = _choose_split(rows.columns, stretches, start, stop)
            if cut < np.inf:
                splits.axes[node, upper], splits.cuts[node, upper] = axis, cut
                deciding = pointer(rows.columns, axis)
                _partition(pointer(rows.ids, 0), deciding, cut, start, stop)
                # The deciding column moves last.
                for step in range(1, len(rows.columns) + 1):
                    column = pointer(rows.columns, (axis + step) % len(rows.columns))
                    middle = _partition(column, deciding, cut, start, stop)
        edges[node, upper] = middle


@helper
def _partition(values: Pointer, deciding: Pointer, cut: float, start: int, stop: int) -> int:
    """Move to the front the values whose slot has a deciding value below the cut, without a branch."""
    edge = start
    for slot in range(start, stop):
        goes_first, value = deciding[slot] < cut, values[slot]
        values[slot] = values[edge]
        values[edge] = value
        edge += goes_first
    return edge


@helper
def _choose_split(columns: Array, stretches: Floats, start: int, stop: int) -> tuple[int, float]:
    """An axis and a cut that leave rows on both sides. The cut is infinite if all the rows are equal."""
    picks, sample = scratch(np.int64, _SAMPLE_ROOM), scratch(np.float64, _SAMPLE_ROOM)
    size = min(stop - start, max(LANES - 1, min(int(math.sqrt(stop - start)), _LARGEST_SAMPLE)))
    stretch, state = (stop - start) // size, stop
    for pick in range(size):
        state, jitter = draw(state, stretch)
        picks[pick] = start + pick * stretch + jitter

    axis, spread = _widest_axis(columns, stretches, picks, size)
    if spread == 0:  # look past the sample for a row that differs
        for other in range(len(columns)):
            column = pointer(columns, other)
            for slot in range(start, stop):
                if column[slot] != column[picks[0]]:
                    return other, np.float64(max(column[slot], column[picks[0]]))
        return 0, np.inf

    for pick in range(size):
        sample[pick] = columns[axis, picks[pick]]
    arrange(sample, picks, size, size // 2, size // 2 + 1)
    median, balance, next_value = sample[size // 2], 0, np.inf
    for pick in range(size):
        balance += (sample[pick] > median) - (sample[pick] < median)
        next_value = min(next_value, sample[pick] if sample[pick] > median else np.inf)
    return axis, next_value if balance > 0 else median


@helper
def _widest_axis(columns: Array, stretches: Floats, picks: Pointer, size: int) -> tuple[int, float]:
    widest, widest_spread = 0, 0.0
    for axis in range(len(columns)):
        column = pointer(columns, axis)
        low = high = column[picks[0]]
        for pick in range(1, size):
            value = column[picks[pick]]
            low, high = value if value < low else low, value if value > high else high
        spread = (high - low) * stretches[axis]
        if spread > widest_spread:
            widest, widest_spread = axis, spread
    return widest, widest_spread


def _bound_level(rows: Rows, nodes: Nodes, first: int, count: int, leaf_size: int, threads: int) -> None:
    grain = max(1, _VALUES_PER_CHUNK // (LANES * leaf_size * len(rows.columns)))
    run_in_chunks(lambda start, stop: _bound_children(rows, nodes, first + start, first + stop), count, grain, threads)


@kernel
def _bound_children(rows: Rows, nodes: Nodes, first: int, last: int) -> None:
    """Fill in the boxes of some nodes, whose children already have theirs."""
    for node in range(first, last):
        for axis in range(len(rows.columns)):
            for lane in range(LANES):
                child = nodes.children[node, lane]
                if child == LEAF:
                    lows = highs = pointer(rows.columns, (axis, nodes.edges[node, lane]))
                    count = nodes.edges[node, lane + 1] - nodes.edges[node, lane]
                else:
                    lows, highs = (pointer(nodes.boxes, (child, axis, 0)), pointer(nodes.boxes, (child, axis, 1)))
                    count = LANES
                low, high = np.inf, -np.inf
                for place in range(count):
                    low = lows[place] if lows[place] < low else low
                    high = highs[place] if highs[place] > high else high
                nodes.boxes[node, axis, 0, lane], nodes.boxes[node, axis, 1, lane] = low, high


def _mark_constant_leaves(rows: Rows, nodes: Nodes) -> None:
    is_point = (nodes.boxes[:, :, 0] == nodes.boxes[:, :, 1]).all(axis=1)
    constant = is_point & (nodes.children == LEAF) & (np.diff(nodes.edges) > LANES)
    nodes.children[constant] = CONSTANT_LEAF
    for start, stop in zip(nodes.edges[:, :-1][constant], nodes.edges[:, 1:][constant], strict=True):
        rows.ids[start:stop].sort()
