"""Compiled kernels on disk.

Numba's own cache checks only the file that a kernel is written in, trusts whatever it reads, and keeps an
index that racing processes overwrite. This one has a file for each compiled kernel, which appears atomically
and carries a checksum that covers all compiled sources. A stale or damaged file is a miss.
"""

import contextlib
import hashlib
import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import serialize
from numba.core.compiler import CompileResult

from voisin._jit.target import TARGET

_PACKAGE = Path(__file__).parents[1]
_COMPILED_PARTS = ("_jit", "_core", "metrics", "_structures", "learning")
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_listeners: list[Callable[[], object]] = []


@contextlib.contextmanager
def on_compile(callback: Callable[[], object]) -> Iterator[None]:
    """Call `callback` whenever a kernel is about to be compiled rather than loaded."""
    _listeners.append(callback)
    try:
        yield
    finally:
        _listeners.remove(callback)


class KernelCache:
    """The part of Numba's cache interface that a dispatcher calls."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._source = Path(function.__code__.co_filename).read_bytes()  # it may lie outside the compiled parts

    def _checksum(self, payload: bytes) -> bytes:
        return hashlib.sha256(_SOURCE_DIGEST + self._source + payload).digest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        for folder in _folders():
            with contextlib.suppress(OSError):
                content = (folder / self._file_name(signature)).read_bytes()
                checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
                if checksum == self._checksum(payload):
                    return CompileResult._rebuild(context, *pickle.loads(payload))
        for listener in tuple(_listeners):
            listener()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        payload = serialize.dumps(compiled._reduce())
        for folder in _folders():
            with contextlib.suppress(OSError):
                _write_atomically(folder / self._file_name(signature), self._checksum(payload) + payload)
                return

    def _file_name(self, signature: Any) -> str:
        build = (signature, TARGET, sys.version, numba.__version__, llvmlite.__version__)
        return f"{self._name}-{hashlib.sha256(repr(build).encode()).hexdigest()[:24]}.kernel"


def _folders() -> Iterator[Path]:
    """Where kernels may be kept, best first."""
    if chosen := os.environ.get("VOISIN_CACHE_DIR") or os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen)
        return
    yield _PACKAGE / "__pycache__"
    with contextlib.suppress(RuntimeError):  # a user may have no home
        yield Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "voisin"
    if hasattr(os, "getuid"):
        with contextlib.suppress(OSError):
            folder = Path(tempfile.gettempdir()) / f"voisin-{os.getuid()}"
            folder.mkdir(mode=0o700, exist_ok=True)
            status = folder.lstat()
            # A kernel is code: never load one from a folder that somebody else could have filled.
            if status.st_uid == os.getuid() and not status.st_mode & 0o077:
                yield folder


def _write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.urandom(8).hex()}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


# Taken at import, so that it describes the code that is running even if the package is upgraded later.
_SOURCE_DIGEST = hashlib.sha256(
    b"".join(path.read_bytes() for part in _COMPILED_PARTS for path in sorted((_PACKAGE / part).rglob("*.py")))
).digest()
