"""A vector type for kernels: any number of lanes, which LLVM maps to the registers of the target.

Arithmetic is lane by lane, and a scalar operand stands for that value in every lane. Comparisons give a bit
mask, lane 0 lowest. On float64 lanes each operation rounds exactly as its scalar form does, on every CPU.
Float32 lanes only ever shortlist, so there a multiplication and an addition may fuse.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from voisin._jit.emit import I32, I64, Primitive, broadcast, call, fold_halves, load_as, pick, primitive, shuffle
from voisin._jit.target import REGISTER_BYTES

Vector: TypeAlias = Any


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype} x {lanes})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), vector.lanes))


def _count(given: Any) -> int:
    """A number of lanes is given as a constant, or as a vector that has that many."""
    return int(given.lanes if isinstance(given, VectorType) else given.literal_value)


# Moving between memory and lanes


@primitive
def load(_: Any, address: Any, lanes: Any) -> Primitive:
    vector = VectorType(address.dtype, _count(lanes))

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return load_as(builder, values[0], context.get_value_type(vector))

    return vector(address, lanes), emit


@primitive
def store(_: Any, address: Any, vector: Any) -> Primitive:
    """Write the lanes, converted to the type that `address` points to."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        converted = _convert(context, builder, values[1], vector, address.dtype)
        builder.store(converted, builder.bitcast(values[0], converted.type.as_pointer()), align=1)

    return types.void(address, vector), emit


@primitive
def gather(_: Any, address: Any, offsets: Any) -> Primitive:
    """The values at a vector of offsets. Single loads outrun the gather instruction on most CPUs."""
    vector = VectorType(address.dtype, offsets.lanes)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        result = context.get_value_type(vector)(ir.Undefined)
        for lane in map(I32, range(vector.lanes)):
            value = builder.load(builder.gep(values[0], [builder.extract_element(values[1], lane)]))
            result = builder.insert_element(result, value, lane)
        return result

    return vector(address, offsets), emit


@primitive
def convert(_: Any, vector: Any, like: Any) -> Primitive:
    """The lanes as a NumPy scalar type, or as the type that an array holds."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _convert(context, builder, values[0], vector, like.dtype)

    return VectorType(like.dtype, vector.lanes)(vector, like), emit


def _convert(context: Any, builder: Any, value: Any, vector: VectorType, dtype: Any) -> Any:
    source = vector.dtype
    if source == dtype:
        return value
    if isinstance(source, types.Integer) and isinstance(dtype, types.Integer):
        instruction = "trunc"
    elif isinstance(source, types.Integer):
        instruction = "sitofp" if source.signed else "uitofp"
    elif isinstance(dtype, types.Integer):
        instruction = "fptosi"
    else:
        instruction = "fpext" if dtype.bitwidth > source.bitwidth else "fptrunc"
    return getattr(builder, instruction)(value, context.get_value_type(VectorType(dtype, vector.lanes)))


# Rearranging lanes


@primitive
def full(_: Any, value: Any, lanes: Any) -> Primitive:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return broadcast(builder, values[0], _count(lanes))

    return VectorType(value, _count(lanes))(value, lanes), emit


@primitive
def counting(_: Any, start: Any, last: Any, lanes: Any) -> Primitive:
    """The integers from `start` up, with `last` in place of any beyond it."""
    count = _count(lanes)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        numbers = builder.add(broadcast(builder, values[0], count), ir.VectorType(I64, count)(list(range(count))))
        return call(builder, f"llvm.smin.v{count}i64", numbers.type, numbers, broadcast(builder, values[1], count))

    return VectorType(types.int64, count)(types.int64, types.int64, lanes), emit


@primitive
def zero_registers(_: Any, like: Any, registers: Any) -> Primitive:
    """Zeros of the type that an array holds, as many as fill this many of the target's registers."""
    vector = VectorType(like.dtype, 8 * REGISTER_BYTES * registers.literal_value // like.dtype.bitwidth)
    return vector(like, registers), lambda context, *_: context.get_value_type(vector)(None)


@primitive
def count_lanes(_: Any, vector: Any) -> Primitive:
    return types.int64(vector), lambda *_: I64(vector.lanes)


@primitive
def lane(_: Any, vector: Any, position: Any) -> Primitive:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.extract_element(values[0], I32(position.literal_value))

    return vector.dtype(vector, position), emit


# Arithmetic


def _operands(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Any, Any]:
    """Both operands as vectors of the first one's type."""
    vector, other = signature.args
    if isinstance(other, VectorType):
        return values[0], values[1]
    return values[0], broadcast(builder, context.cast(builder, values[1], other, vector.dtype), vector.lanes)


def _define_operator(function: Any, on_floats: str, on_integers: str) -> None:
    @type_callable(function)  # type: ignore[untyped-decorator]
    def result_type(_: Any) -> Callable[[Any, Any], Any]:
        return lambda a, b: a if isinstance(a, VectorType) and (a == b or isinstance(b, types.Number)) else None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        dtype = signature.return_type.dtype
        instruction = getattr(builder, on_floats if isinstance(dtype, types.Float) else on_integers)
        flags = ["contract"] if dtype == types.float32 else []
        return instruction(*_operands(context, builder, signature, values), flags=flags)

    lower_builtin(function, VectorType, VectorType)(emit)
    lower_builtin(function, VectorType, types.Number)(emit)


_define_operator(operator.add, "fadd", "add")
_define_operator(operator.sub, "fsub", "sub")
_define_operator(operator.mul, "fmul", "mul")
_define_operator(operator.truediv, "fdiv", "sdiv")


def _intrinsic(name: str, vector: VectorType, *operands: Any) -> Primitive:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments = _operands(context, builder, signature, values) if operands else values
        return call(builder, f"llvm.{name}.v{vector.lanes}f{vector.dtype.bitwidth}", values[0].type, *arguments)

    return vector(vector, *operands), emit


@primitive
def absolute(_: Any, vector: Any) -> Primitive:
    return _intrinsic("fabs", vector)


@primitive
def square_root(_: Any, vector: Any) -> Primitive:
    return _intrinsic("sqrt", vector)


@primitive
def power(_: Any, vector: Any, exponent: Any) -> Primitive:
    """The C library's `pow`, one lane at a time."""
    return _intrinsic("pow", vector, exponent)


def _picking(comparison: str, vector: VectorType, other: Any) -> Primitive:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return pick(builder, comparison, *_operands(context, builder, signature, values))

    return vector(vector, other), emit


@primitive
def minimum(_: Any, vector: Any, other: Any) -> Primitive:
    """Like `maximum`, it takes the other where a lane is NaN."""
    return _picking("<", vector, other)


@primitive
def maximum(_: Any, vector: Any, other: Any) -> Primitive:
    return _picking(">", vector, other)


@primitive
def zero_if_nan(_: Any, vector: Any) -> Primitive:
    """For lanes that are never negative."""
    return vector(vector), lambda _, builder, __, values: pick(builder, ">", values[0], values[0].type(None))


@primitive
def ones_above(_: Any, vector: Any, other: Any) -> Primitive:
    """1 where a lane is above the other, and 0 where it is not, or is NaN."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        is_above = builder.fcmp_ordered(">", *_operands(context, builder, signature, values))
        return builder.select(is_above, values[0].type([1.0] * vector.lanes), values[0].type(None))

    return vector(vector, other), emit


# Comparing and reducing


def _compare_registers(context: Any, builder: Any, signature: Any, values: Any, comparison: str) -> list[Any]:
    """A vector of truth values for each register. Joining them is left to the caller: LLVM does it slowly."""
    vector, operands = signature.args[0], _operands(context, builder, signature, values)
    lanes = min(vector.lanes, 8 * REGISTER_BYTES // vector.dtype.bitwidth)
    compare = builder.fcmp_ordered if isinstance(vector.dtype, types.Float) else builder.icmp_signed
    return [
        compare(comparison, *(shuffle(builder, operand, range(start, start + lanes)) for operand in operands))
        for start in range(0, vector.lanes, lanes)
    ]


def _bits(builder: Any, truths: Any) -> Any:
    return builder.zext(builder.bitcast(truths, ir.IntType(truths.type.count)), I64)


def _comparing(comparison: str, vector: VectorType, other: Any) -> Primitive:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        mask = I64(0)
        for place, truths in enumerate(_compare_registers(context, builder, signature, values, comparison)):
            mask = builder.or_(mask, builder.shl(_bits(builder, truths), I64(place * truths.type.count)))
        return mask

    return types.int64(vector, other), emit


@primitive
def at_most(_: Any, vector: Any, other: Any) -> Primitive:
    return _comparing("<=", vector, other)


@primitive
def below(_: Any, vector: Any, other: Any) -> Primitive:
    return _comparing("<", vector, other)


@primitive
def any_at_most(_: Any, vector: Any, other: Any) -> Primitive:
    """Whether `at_most` would give any bit: quicker, and not limited to 64 lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        truths = functools.reduce(builder.or_, _compare_registers(context, builder, signature, values, "<="))
        return builder.icmp_unsigned("!=", _bits(builder, truths), I64(0))

    return types.boolean(vector, other), emit


def _reducing(vector: VectorType, combine: Callable[[Any, Any, Any], Any]) -> Primitive:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        single = fold_halves(builder, values[0], lambda a, b: combine(builder, a, b))
        return builder.extract_element(single, I32(0))

    return vector.dtype(vector), emit


@primitive
def largest(_: Any, vector: Any) -> Primitive:
    return _reducing(vector, lambda builder, a, b: pick(builder, ">", a, b))


@primitive
def total(_: Any, vector: Any) -> Primitive:
    return _reducing(vector, lambda builder, a, b: builder.fadd(a, b))
