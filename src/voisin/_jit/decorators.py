"""The three kinds of compiled function: kernels, helpers, and methods of NamedTuples.

Python calls a *kernel*; it releases the GIL and is cached on disk. *Helpers* and *methods* are inlined into
the kernels that call them. Methods are how a kernel stays generic: it is compiled once for each class of
metric or collector that it is handed, and unlike a function passed as an argument, a class can be cached.

Compiled code allocates nothing, counts no references and checks no bounds. It has no fastmath either, so
float64 arithmetic is IEEE arithmetic in the order written.
"""

import functools
import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import models, overload, overload_method, register_model, typeof_impl

from voisin._jit.cache import KernelCache
from voisin._jit.emit import Primitive, primitive
from voisin._jit.pipeline import HelperCompiler

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True, "no_rewrites": True}
_INLINED = {
    "strict": False,
    "jit_options": {**_OPTIONS, "no_cpython_wrapper": True, "forceinline": True, "pipeline_class": HelperCompiler},
}

if hasattr(os, "register_at_fork"):  # a child forked in mid-compilation would inherit a held lock
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


def kernel(function: Function) -> Function:
    """Compile `function` on its first call with each combination of argument types."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
    """Let compiled code call `function`, which remains an ordinary function to Python."""
    overload(function, **_INLINED)(functools.wraps(function)(lambda *_: function))
    return function


@primitive
def never_inline(_: Any) -> Primitive:
    """Called by a helper or method that is too large to compile afresh at each place that uses it."""

    def emit(context: Any, builder: Any, *_: Any) -> None:
        builder.function.attributes.discard("alwaysinline")
        builder.function.attributes.add("noinline")

    return types.void(), emit


class _Struct(types.NamedTuple):  # type: ignore[misc]
    """The type of our own NamedTuples, so that their methods appear on nobody else's."""


@register_model(_Struct)
class _StructModel(models.TupleModel):  # type: ignore[misc]
    """Passed as one value. Taking it apart at each call, as Numba would, is slow to compile."""

    def get_argument_type(self) -> Any:
        return self.get_value_type()

    def as_argument(self, builder: Any, value: Any) -> Any:
        return value

    from_argument = as_argument


_method_names: set[str] = set()


def struct(cls: Class) -> Class:
    """Let kernels take this NamedTuple and call its methods. Numba tells such classes apart by name."""
    typeof_impl.register(cls)(lambda value, _: _Struct([numba.typeof(field) for field in value], type(value)))
    return cls


def method(function: Function) -> Function:
    """Let compiled code call this method of a `struct`. Methods of one name share one parameter list."""
    name = function.__name__
    if name not in _method_names:
        _method_names.add(name)
        resolve = functools.wraps(function)(lambda self, *_: getattr(self.instance_class, name))
        overload_method(_Struct, name, **_INLINED)(resolve)
    return function
