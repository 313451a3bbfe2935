"""Keeping float64 lanes in order without a branch: a podium of the least values, and tags to visit lanes by."""

import functools
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from voisin._jit.emit import I32, I64, Primitive, broadcast, call, pick, primitive, shuffle
from voisin._jit.target import REGISTER_BYTES
from voisin._jit.vector import VectorType

# A podium is a vector of the least values so far.


def _podium_lanes(lanes: int) -> list[int]:
    """The lane of each place. Successive places are in different registers, so moving up is mostly renaming."""
    width = REGISTER_BYTES // 8
    return [register + lane for lane in range(width) for register in range(0, lanes, width)]


@functools.lru_cache
def empty_podium(places: int, lanes: int) -> NDArray[np.float64]:
    """Lanes beyond the places wanted are taken from the start, by values that nothing displaces."""
    podium = np.full(lanes, np.inf)
    podium[_podium_lanes(lanes)[: max(0, lanes - places)]] = -np.inf
    return podium


@primitive
def enter_podium(_: Any, podium: Any, value: Any) -> Primitive:
    """The podium with `value` in its place, if it earns one."""
    lanes = _podium_lanes(podium.lanes)
    previous = dict(zip(lanes, [podium.lanes, *lanes[:-1]], strict=True))

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        entrant = broadcast(builder, values[1], podium.lanes)
        moved_up = shuffle(builder, values[0], map(previous.__getitem__, range(podium.lanes)), entrant)
        return pick(builder, "<", values[0], pick(builder, ">", moved_up, entrant))

    return podium(podium, types.float64), emit


@primitive
def last_place(_: Any, podium: Any) -> Primitive:
    """The greatest value on the podium: infinite until all its places are taken."""
    lane = I32(_podium_lanes(podium.lanes)[-1])
    return types.float64(podium), lambda _, builder, __, values: builder.extract_element(values[0], lane)


@primitive
def rank_tags(_: Any, vector: Any) -> Primitive:
    """For float64 lanes, none negative: distinct int32 tags that rise with the value's first five digits.

    A tag is the upper half of the value, with the lane's number in place of its last bits.
    """
    count = vector.lanes
    words = ir.VectorType(I32, count)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        upper = shuffle(builder, builder.bitcast(values[0], ir.VectorType(I32, 2 * count)), range(1, 2 * count, 2))
        return builder.or_(builder.and_(upper, words([-count] * count)), words(list(range(count))))

    return VectorType(types.int32, count)(vector), emit


@primitive
def last_tag(_: Any, value: Any, lanes: Any) -> Primitive:
    """The highest tag that a lane can have if it holds no more than `value`."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.or_(builder.ashr(builder.bitcast(values[0], I64), I64(32)), I64(lanes.literal_value - 1))

    return types.int64(types.float64, lanes), emit


@primitive
def next_tag(_: Any, tags: Any, start: Any) -> Primitive:
    """The least tag from `start` up, or 2**32 or more if there is none: lower tags wrap around."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        beyond = builder.sub(values[0], broadcast(builder, builder.trunc(values[1], I32), tags.lanes))
        least = call(builder, f"llvm.vector.reduce.umin.v{tags.lanes}i32", I32, beyond)
        return builder.add(builder.zext(least, I64), values[1])

    return types.int64(tags, types.int64), emit
