"""What kernels are made of: decorators, a disk cache, pointers, vectors, an int8 tile and a thread pool.

No other part of voisin imports Numba or llvmlite.
"""

from voisin._jit.cache import on_compile
from voisin._jit.decorators import helper, kernel, method, never_inline, struct

__all__ = ["helper", "kernel", "method", "never_inline", "on_compile", "struct"]
