"""Dot products of int8 codes, `TILE_ROWS` rows by `TILE_QUERIES` queries at a time, exact on every CPU.

A *word* holds the codes of four consecutive columns. Rows are stored in panels, as (panel, word, 16 rows),
with 128 added to each code because x86 multiplies unsigned by signed bytes. Queries are stored as
(group, word, 4 queries). The layout and the range of the row codes are the same on every CPU.

VNNI and ARM's dot product add four products into 32 bits with one instruction. AVX2 can only add two into 16
bits, and widening each such sum would halve its speed. So it keeps adding in 16 bits for a *run* of words,
wrapping around freely, and widens once. The end result is right if the true sum fits, which by Cauchy and
Schwarz it does when the two code vectors are short enough: hence `CodeRange.longest_half`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from voisin._jit.decorators import kernel
from voisin._jit.emit import I8, I16, I32, I64, Primitive, broadcast, call, concatenate, load_as, primitive, shuffle
from voisin._jit.memory import pointer
from voisin._jit.target import supports
from voisin._jit.vector import VectorType

PANEL_ROWS = 16
TILE_QUERIES = 4
RUN_WORDS = 16  # longer runs would need coarser codes, shorter ones would widen more often
MAX_COLUMNS = 2**17  # 127 * 127 * MAX_COLUMNS fits 32 bits


class CodeRange(NamedTuple):
    largest: float  # no code is larger in magnitude
    longest_half: float  # bounds the norm of a run's first two codes of each word, and that of its last two
    zero: int  # added to each byte


def _as_lanes(builder: Any, vector: Any, element: Any) -> Any:
    bits = vector.type.count * vector.type.element.width
    return builder.bitcast(vector, ir.VectorType(element, bits // element.width))


def _vnni(builder: Any, sums: Any, rows: Any, query: Any) -> Any:
    if binding.llvm_version_info[0] >= 22:  # which changed the operands from words to bytes
        rows, query = _as_lanes(builder, rows, I8), _as_lanes(builder, query, I8)
    return call(builder, f"llvm.x86.avx512.vpdpbusd.{32 * sums.type.count}", sums.type, sums, rows, query)


def _arm_dot(builder: Any, sums: Any, rows: Any, query: Any) -> Any:
    rows, query = _as_lanes(builder, rows, I8), _as_lanes(builder, query, I8)
    signed_rows = builder.xor(rows, rows.type([-128] * 16))
    return call(builder, "llvm.aarch64.neon.sdot.v4i32.v16i8", sums.type, sums, signed_rows, query)


def _avx2(builder: Any, sums: Any, rows: Any, query: Any) -> Any:
    operands = _as_lanes(builder, rows, I8), _as_lanes(builder, query, I8)
    return builder.add(sums, call(builder, "llvm.x86.avx2.pmadd.ub.sw", sums.type, *operands))


def _generic(builder: Any, sums: Any, rows: Any, query: Any) -> Any:
    rows, query = _as_lanes(builder, rows, I16), _as_lanes(builder, query, I16)
    byte = sums.type([8] * sums.type.count)
    for row_pair, query_pair in ((rows, query), (builder.shl(rows, byte), builder.shl(query, byte))):
        sums = builder.add(sums, builder.mul(builder.lshr(row_pair, byte), builder.ashr(query_pair, byte)))
    return sums


class Form(NamedTuple):
    name: str
    multiply_add: Callable[[Any, Any, Any, Any], Any]
    register_words: int
    tile_rows: int  # as many as leave the sums in registers
    narrow: bool  # sums have 16 bits
    relative_cost: float  # of a product beside float arithmetic on the same CPU; estimated from AVX2's


if supports("avx512f", "avx512vnni"):
    FORM = Form("AVX-512 VNNI", _vnni, 16, 64, narrow=False, relative_cost=0.6)
elif supports("avx2", "avxvnni"):
    FORM = Form("AVX VNNI", _vnni, 8, 16, narrow=False, relative_cost=0.8)
elif supports("avx2"):
    FORM = Form("AVX2", _avx2, 8, 16, narrow=True, relative_cost=1)
elif supports("dotprod"):
    FORM = Form("ARM dot product", _arm_dot, 4, 16, narrow=False, relative_cost=0.7)
else:
    FORM = Form("generic", _generic, 4, 8, narrow=True, relative_cost=2.5)

TILE_ROWS = FORM.tile_rows
_ROW_ZERO = 128
ROW_CODES = CodeRange(127.0, 256.0, _ROW_ZERO)
# 256 * 127 fits 16 bits; so does 2 * 255 * 64, one pair of products, which AVX2 would saturate.
QUERY_CODES = CodeRange(64.0, 127.0, 0) if FORM.narrow else CodeRange(127.0, np.inf, 0)


def starting_sums(query_codes: NDArray[np.int8]) -> NDArray[np.int32]:
    """What each sum starts from, so that the 128 added to the row codes cancels: (group, run, query)."""
    groups, words = query_codes.shape[:2]
    starts = np.zeros((groups, -(-words // RUN_WORDS) if FORM.narrow else 1, TILE_QUERIES), np.int32)
    if FORM.multiply_add is not _arm_dot:
        _cancel_zeros(query_codes, starts.view(np.int16) if FORM.narrow else starts)
    return starts


@kernel
def _cancel_zeros(query_codes: NDArray[np.int8], starts: NDArray[Any]) -> None:
    """A word has two narrow sums, or one wide one. Both kinds wrap around."""
    words, halves_per_sum = query_codes.shape[1], 2 * TILE_QUERIES // starts.shape[2]
    for group in range(len(query_codes)):
        for word in range(words):
            codes = pointer(query_codes, (group, word))
            sums = pointer(starts, (group, min(word // RUN_WORDS, starts.shape[1] - 1)))
            for half in range(2 * TILE_QUERIES):
                sums[half >> halves_per_sum - 1] -= _ROW_ZERO * (codes[2 * half] + codes[2 * half + 1])


@primitive
def dot_tile(_: Any, rows: Any, queries: Any, starts: Any, words: Any) -> Primitive:
    """A vector of products for each query, from pointers to the tile's first row, its group and its starts."""
    result = types.UniTuple(VectorType(types.int32, TILE_ROWS), TILE_QUERIES)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        row_words, query_words, start_words = (builder.bitcast(value, I32.as_pointer()) for value in values[:3])
        emitter = _TileEmitter(builder, row_words, query_words, values[3])
        if FORM.narrow:
            # The first run stands apart, so that short rows never touch the wide sums in memory.
            sums = cgutils.alloca_once_value(builder, emitter.narrow_run(start_words, I64(0)))
            with cgutils.for_range_slice(builder, I64(RUN_WORDS), values[3], I64(RUN_WORDS)) as (first, _):
                builder.store(builder.add(builder.load(sums), emitter.narrow_run(start_words, first)), sums)
            products = builder.load(sums)
        else:
            products = concatenate(builder, emitter.run(start_words, I64(0), values[3]))
        each = [range(query * TILE_ROWS, (query + 1) * TILE_ROWS) for query in range(TILE_QUERIES)]
        return context.make_tuple(builder, result, [shuffle(builder, products, lanes) for lanes in each])

    return result(rows, queries, starts, types.int64), emit


class _TileEmitter(NamedTuple):
    builder: Any
    rows: Any
    queries: Any
    words: Any

    def narrow_run(self, starts: Any, first: Any) -> Any:
        """Emit the run that begins at word `first`, and widen its sums."""
        builder = self.builder
        end = call(builder, "llvm.smin.i64", I64, builder.add(first, I64(RUN_WORDS)), self.words)
        own_starts = builder.gep(starts, [builder.udiv(first, I64(RUN_WORDS // TILE_QUERIES))])
        return concatenate(builder, [_add_pairs(builder, pairs) for pairs in self.run(own_starts, first, end)])

    def run(self, starts: Any, first: Any, end: Any) -> list[Any]:
        """Emit the loop over words `first` to `end`, with one register of sums for each query and few rows."""
        builder, row_offsets = self.builder, range(0, TILE_ROWS, FORM.register_words)
        sums = []
        for query in range(TILE_QUERIES):
            start = _as_lanes(builder, self._everywhere(starts, I64(query)), I16 if FORM.narrow else I32)
            sums.append([cgutils.alloca_once_value(builder, start) for _ in row_offsets])
        call(builder, "llvm.assume", ir.VoidType(), builder.icmp_signed("<", first, end))
        with cgutils.for_range(builder, end, start=first) as loop:
            registers = [self._row_register(loop.index, offset) for offset in row_offsets]
            group = builder.gep(self.queries, [builder.mul(loop.index, I64(TILE_QUERIES))])
            for query, slots in enumerate(sums):
                word = self._everywhere(group, I64(query))
                for slot, register in zip(slots, registers, strict=True):
                    builder.store(FORM.multiply_add(builder, builder.load(slot), register, word), slot)
        return [builder.load(slot) for slots in sums for slot in slots]

    def _everywhere(self, address: Any, offset: Any) -> Any:
        word = self.builder.load(self.builder.gep(address, [offset]))
        return broadcast(self.builder, word, FORM.register_words)

    def _row_register(self, word: Any, row: int) -> Any:
        builder = self.builder
        line = builder.add(builder.mul(self.words, I64(row // PANEL_ROWS)), word)
        offset = builder.add(builder.mul(line, I64(PANEL_ROWS)), I64(row % PANEL_ROWS))
        return load_as(builder, builder.gep(self.rows, [offset]), ir.VectorType(I32, FORM.register_words))


def _add_pairs(builder: Any, pairs: Any) -> Any:
    count = pairs.type.count
    wide = ir.VectorType(I32, count // 2)
    if FORM.multiply_add is _avx2:
        return call(builder, "llvm.x86.avx2.pmadd.wd", wide, pairs, pairs.type([1] * count))
    return builder.add(*(builder.sext(shuffle(builder, pairs, range(odd, count, 2)), wide) for odd in (0, 1)))
