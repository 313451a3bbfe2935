"""The int8 tile is exact in the form that this target uses, and every other form at least compiles."""

import os
import platform
import subprocess
import sys

import numpy as np
import pytest

from voisin._jit import kernel
from voisin._jit.memory import pointer
from voisin._jit.tile import QUERY_CODES, ROW_CODES, RUN_WORDS, TILE_QUERIES, TILE_ROWS, dot_tile, starting_sums
from voisin._jit.vector import store


def _multiply(rows, queries, starts, products):
    tile = dot_tile(pointer(rows, 0), pointer(queries, 0), pointer(starts, 0), rows.shape[1])
    for query in range(TILE_QUERIES):
        store(pointer(products, query), tile[query])


def largest_codes(signs, bounds):
    """Codes with these signs that are as large as the range allows."""
    size = min(bounds.largest, bounds.longest_half / np.sqrt(2 * min(signs.shape[1], RUN_WORDS)))
    return (signs * size).astype(np.int64)


@pytest.mark.core
@pytest.mark.parametrize("words", [1, 2, 16, 17, 200])
@pytest.mark.parametrize("negative_share", [0, 0.5, 1])
def test_products_are_exact_at_the_ends_of_the_range(words, negative_share):
    rng = np.random.default_rng(words)
    rows = largest_codes(np.where(rng.random((64, words, 4)) < negative_share, -1, 1), ROW_CODES)
    query_signs = rng.choice([-1, 1], (TILE_QUERIES, words, 4))
    query_signs[0], query_signs[1] = 1, -1
    queries = largest_codes(query_signs, QUERY_CODES)

    row_bytes = (rows + ROW_CODES.zero).astype(np.int8).reshape(4, 16, words, 4).transpose(0, 2, 1, 3).copy()
    query_bytes = queries.astype(np.int8).transpose(1, 0, 2)[None].copy()
    products = np.empty((TILE_QUERIES, TILE_ROWS), np.int32)
    kernel(_multiply)(row_bytes, query_bytes, starting_sums(query_bytes), products)
    np.testing.assert_array_equal(products, np.einsum("qwb,rwb->qr", queries, rows[:TILE_ROWS]))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the forms are for x86")
@pytest.mark.parametrize(
    ("cpu", "features", "instruction"),
    [
        ("cascadelake", "+avx,+avx2,+avx512f,+avx512vnni", "vpdpbusd.*zmm"),
        ("alderlake", "+avx,+avx2,+avxvnni", "vpdpbusd.*ymm"),
        ("haswell", "+avx,+avx2", "vpmaddubsw.*ymm"),
    ],
)
def test_each_target_gets_its_instruction(cpu, features, instruction):
    program = f"""
import re, runpy, numba
function = runpy.run_path({__file__!r})["_multiply"]
multiply = numba.njit("void(i1[:,:,:,::1], i1[:,:,:,::1], i4[::1], i4[:,::1])")(function)
assert re.search({instruction!r}, multiply.inspect_asm(multiply.signatures[0]))
"""
    target = {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": features}
    subprocess.run([sys.executable, "-c", program], env=os.environ | target, check=True)
