"""Small pieces for writing primitives: functions whose body is LLVM IR rather than Python."""

from collections.abc import Callable, Iterable
from typing import Any, cast

from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

I1, I8, I16, I32, I64 = (ir.IntType(bits) for bits in (1, 8, 16, 32, 64))

Primitive = tuple[Any, Callable[..., Any]]
"""A primitive's definition receives the types of its arguments, and returns a signature and an emitter."""


def primitive(define: Callable[..., Primitive]) -> Callable[..., Any]:
    """Integer constants reach `define` as literal types, so that they can set the number of lanes."""
    return cast(Callable[..., Any], intrinsic(prefer_literal=True)(define))


def call(builder: Any, name: str, result_type: Any, *arguments: Any) -> Any:
    """Call an LLVM intrinsic."""
    signature = ir.FunctionType(result_type, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def shuffle(builder: Any, first: Any, lanes: Iterable[int], second: Any = None) -> Any:
    """Pick lanes from `first`, then from `second`, which are numbered as one run."""
    picks = list(lanes)
    return builder.shuffle_vector(first, first if second is None else second, ir.VectorType(I32, len(picks))(picks))


def broadcast(builder: Any, scalar: Any, lanes: int) -> Any:
    single = builder.insert_element(ir.VectorType(scalar.type, 1)(ir.Undefined), scalar, I32(0))
    return shuffle(builder, single, [0] * lanes)


def concatenate(builder: Any, vectors: list[Any]) -> Any:
    """Join a power of two of equal vectors."""
    while len(vectors) > 1:
        lanes = range(2 * vectors[0].type.count)
        vectors = [shuffle(builder, a, lanes, b) for a, b in zip(vectors[::2], vectors[1::2], strict=True)]
    return vectors[0]


def fold_halves(builder: Any, vector: Any, combine: Callable[[Any, Any], Any], lanes: int = 1) -> Any:
    """Combine a vector's halves again and again, until `lanes` lanes are left."""
    while (count := vector.type.count) > lanes:
        low, high = (shuffle(builder, vector, range(at, at + count // 2)) for at in (0, count // 2))
        vector = combine(low, high)
    return vector


def pick(builder: Any, comparison: str, a: Any, b: Any) -> Any:
    """The lesser or the greater float, in the form that is one instruction on x86."""
    return builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def load_as(builder: Any, address: Any, value_type: Any) -> Any:
    return builder.load(builder.bitcast(address, value_type.as_pointer()), align=1)
