"""Raw pointers and bit masks for kernels.

A pointer indexes like a one-dimensional array, but lives in one register and spends nothing on negative
indices. Unlike a slice it also costs nothing to compile.
"""

from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils

from voisin._jit.emit import I1, I8, I32, Primitive, call, primitive

Pointer: TypeAlias = Any


@primitive
def pointer(_: Any, array: Any, index: Any) -> Primitive:
    """The address of `array[index]`. The index is an integer or a tuple, and may leave out trailing axes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = cgutils.unpack_tuple(builder, values[1]) if isinstance(index, types.BaseTuple) else values[1:]
        kinds = index if isinstance(index, types.BaseTuple) else [index]
        indices = [context.cast(builder, *pair, types.intp) for pair in zip(given, kinds, strict=True)]
        if isinstance(array, types.CPointer):
            return builder.gep(values[0], indices)
        indices += [context.get_constant(types.intp, 0)] * (array.ndim - len(indices))
        view = context.make_array(array)(context, builder, values[0])
        return cgutils.get_item_pointer(context, builder, array, view, indices)

    return types.CPointer(array.dtype)(array, index), emit


@primitive
def scratch(_: Any, like: Any, count: Any) -> Primitive:
    """Room on the stack for `count` values of a NumPy scalar type, or of the type that an array holds."""

    def emit(context: Any, builder: Any, *_: Any) -> Any:
        room = cgutils.alloca_once(builder, context.get_data_type(like.dtype), size=count.literal_value)
        room.align = 64
        return room

    return types.CPointer(like.dtype)(like, count), emit


@primitive
def prefetch(_: Any, address: Any) -> Primitive:
    """Start fetching the cache line at `address`, which need not be valid."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        line = builder.bitcast(values[0], I8.as_pointer())
        for_reading, keep_nearby, is_data = I32(0), I32(3), I32(1)
        call(builder, "llvm.prefetch.p0", ir.VoidType(), line, for_reading, keep_nearby, is_data)

    return types.void(address), emit


@primitive
def lowest_bit(_: Any, mask: Any) -> Primitive:
    """The position of the lowest set bit of a mask that is not zero."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.cttz(values[0], I1(1))


@primitive
def without_lowest_bit(_: Any, mask: Any) -> Primitive:
    """`mask & (mask - 1)`, which Numba would leave undefined for a mask of the sign bit alone."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.and_(values[0], builder.sub(values[0], values[0].type(1)))

    return types.int64(types.int64), emit


@primitive
def count_bits(_: Any, mask: Any) -> Primitive:
    return types.int64(types.int64), lambda _, builder, __, values: builder.ctpop(values[0])


@primitive
def first_bits(_: Any, count: Any) -> Primitive:
    """A mask of the `count` lowest bits: all 64 of them if `count` is larger. It must be positive."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        bits = values[0].type
        unwanted = builder.select(
            builder.icmp_signed("<", values[0], bits(64)), builder.sub(bits(64), values[0]), bits(0)
        )
        return builder.lshr(bits(-1), unwanted)

    return types.int64(types.int64), emit
