"""Searching a k-d tree: depth first, nearest child first, with the queries sorted by where they fall."""

import numpy as np
from numpy.typing import NDArray

from voisin._core.arrays import LANES, Floats, Ints
from voisin._core.collector import LARGEST_OFFER, Collector
from voisin._core.formula import Formula, fold_keys
from voisin._jit import kernel
from voisin._jit.memory import first_bits, pointer, prefetch, scratch
from voisin._jit.ranking import last_tag, next_tag, rank_tags
from voisin._jit.vector import at_most, full, load, store
from voisin._structures.kdtree.layout import CONSTANT_LEAF, LEAF, Nodes, Rows, Splits

MAX_LEVELS = 32
_TAGS_ROOM = MAX_LEVELS * LANES
_COLUMNS_PER_CALL = 2**20  # a few milliseconds for most metrics, and under half a second for all
_COLUMNS_PER_VISIT = 8  # what a vector costs besides its columns
_PREFETCH_AHEAD = 4
_DESCENTS_AT_ONCE = 64  # a descent is one chain of dependent loads; the CPU overlaps several


@kernel
def search(
    rows: Rows, nodes: Nodes, formula: Formula, queries: Floats, order: NDArray[np.int32], collector: Collector
) -> tuple[int, int]:
    """Answer queries in the order given, until it is time to pause.

    Returns how many were answered, and how many vectors of keys and bounds that took.
    """
    width, zeros, vectors = queries.shape[1], full(0.0, LANES), 0
    keys, limit = scratch(np.float64, LARGEST_OFFER), pointer(collector.limits, 0)
    # For each node on the path from the root: its number, the tags of its children's bounds, and the next tag.
    path, tags, resume = scratch(np.int64, MAX_LEVELS), scratch(np.int32, _TAGS_ROOM), scratch(np.int64, MAX_LEVELS)
    for turn in range(len(order)):
        prefetch(pointer(queries, order[min(turn + _PREFETCH_AHEAD, len(order) - 1)]))
        query = pointer(queries, order[turn])
        collector.begin(0, order[turn])
        depth, child = -1, 0
        while True:
            if child > LEAF or depth < 0:
                depth += 1
                path[depth], resume[depth] = child, 0
                store(pointer(tags, depth * LANES), rank_tags(fold_keys(formula, zeros, nodes, child, query, width)))
                vectors += 1
            tag = next_tag(load(pointer(tags, depth * LANES), LANES), resume[depth])
            if tag > last_tag(limit[0], LANES):
                if depth == 0:
                    break
                depth, child = depth - 1, LEAF
                continue
            resume[depth], place = tag + 1, (path[depth], tag & (LANES - 1))
            child, edges = pointer(nodes.children, place)[0], pointer(nodes.edges, place)
            if child <= LEAF:
                start, count = edges[0], edges[1] - edges[0]
                if child == CONSTANT_LEAF:
                    count = min(count, collector.wanted)
                while count > 0:
                    hits, done = 0, 0
                    while done < min(count, LARGEST_OFFER):
                        leaf_keys = fold_keys(formula, zeros, rows, start + done, query, width)
                        store(pointer(keys, done), leaf_keys)
                        hits |= at_most(leaf_keys, limit[0]) << done
                        done, vectors = done + LANES, vectors + 1
                    hits &= first_bits(count)
                    if hits:
                        collector.offer(0, keys, pointer(rows.ids, start), hits)
                    start, count = start + done, count - done
        collector.finish(0)
        if vectors * (width + _COLUMNS_PER_VISIT) > _COLUMNS_PER_CALL:
            return turn + 1, vectors
    return len(order), vectors


@kernel
def find_homes(nodes: Nodes, splits: Splits, levels: int, queries: Floats, homes: NDArray[np.int32]) -> None:
    """The first slot of the leaf that each query falls in."""
    reached = scratch(np.int64, _DESCENTS_AT_ONCE)
    for first in range(0, len(queries), _DESCENTS_AT_ONCE):
        count = min(_DESCENTS_AT_ONCE, len(queries) - first)
        for level in range(levels):
            for turn in range(count):
                node = reached[turn] if level else 0
                if node > LEAF or level == 0:
                    query = pointer(queries, first + turn)
                    axes, cuts = pointer(splits.axes, node), pointer(splits.cuts, node)
                    lane, half = 0, LANES // 2
                    while half:
                        lane += half * (query[axes[lane + half]] >= cuts[lane + half])
                        half >>= 1
                    reached[turn] = pointer(nodes.children, node)[lane]
                    pointer(homes, first)[turn] = pointer(nodes.edges, node)[lane]


@kernel
def sort_by_home(homes: NDArray[np.int32], shift: int, tallies: Ints, order: NDArray[np.int32]) -> None:
    """A counting sort of the queries' numbers by `home >> shift`. The tallies start at zero."""
    home, tally, place = pointer(homes, 0), pointer(tallies, 0), pointer(order, 0)
    for query in range(len(homes)):
        tally[home[query] >> shift] += 1
    before = 0
    for bucket in range(len(tallies)):
        before, tally[bucket] = before + tally[bucket], before
    for query in range(len(homes)):
        place[tally[home[query] >> shift]] = query
        tally[home[query] >> shift] += 1
