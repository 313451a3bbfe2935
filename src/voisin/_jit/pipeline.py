"""Compiling a helper only as far as LLVM IR.

Numba optimises every function and turns it into machine code, then does both again inside each caller, and each
caller's caller. Helpers only ever run inside a kernel, so for them that work is skipped.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _IROnlyLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @property
    def codegen(self) -> Any:
        return _NoEngine()


class _NoEngine:
    """A function's environment serves Python objects, which helpers have none of."""

    def set_env(self, name: str, environment: Any) -> None:
        pass


class HelperCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _IROnlyLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
