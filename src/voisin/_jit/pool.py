"""One pool of threads, which run GIL-free kernels on short chunks of a range.

Numba's `parallel=True` aborts under concurrent callers and hangs after a fork. Here the caller works too and
helpers join when they are free, so any number of callers make progress, and a forked child starts a new pool.
Short chunks bring the caller back to Python often enough for Ctrl-C.
"""

import contextlib
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

MAX_THREADS = 1024
_CHUNK_SECONDS = 0.004  # chunks grow until they take this long, which makes their overhead about 1%
_current = threading.local()


def available_threads() -> int:
    """The number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_in_chunks(work: Callable[[int, int], object], count: int, grain: int, threads: int) -> None:
    """Cover `range(count)` with calls of `work(start, stop)`, each but the last on a multiple of `grain` items.

    If any call fails, the others stop soon, and the failure of the earliest chunk is raised.
    """
    if count <= grain:
        if count:
            work(0, count)
        return
    job = _Job(work, count, grain, min(threads, -(-count // grain)))
    try:
        with contextlib.suppress(RuntimeError):  # no more threads, or Python is exiting: work with fewer
            for _ in range(job.threads - 1):
                _executor.submit(job.take_chunks)
        job.take_chunks()
        job.wait()
    finally:
        job.abandoned = True
    if job.failures:
        raise job.failures[min(job.failures)]


def checkpoint() -> None:
    """Work that cannot be cut into short chunks calls this often, and stops here if its job is abandoned."""
    if (job := getattr(_current, "job", None)) and job.abandoned:
        raise _AbandonedError


class _AbandonedError(Exception):
    pass


class _Job:
    def __init__(self, work: Callable[[int, int], object], count: int, grain: int, threads: int) -> None:
        self.work, self.count, self.grain, self.threads = work, count, grain, threads
        self.abandoned = False
        self.failures: dict[int, Exception] = {}
        self._taken = self._workers = 0
        self._lock = threading.Condition(threading.Lock())

    def wait(self) -> None:
        """Until no chunk is in hand. A helper that starts later finds none left."""
        with self._lock:
            self._lock.wait_for(lambda: not self._workers)

    def take_chunks(self) -> None:
        grains, outer = 1, getattr(_current, "job", None)
        _current.job = self
        with self._lock:
            self._workers += 1
        try:
            while not self.abandoned and (chunk := self._take(grains)):
                began = time.perf_counter()
                self.work(chunk.start, chunk.stop)
                if time.perf_counter() - began < _CHUNK_SECONDS:
                    grains *= 4
        except _AbandonedError:
            pass
        except Exception as failure:
            self.failures[chunk.start] = failure
            self.abandoned = True
        finally:
            _current.job = outer
            with self._lock:
                self._workers -= 1
                self._lock.notify()

    def _take(self, grains: int) -> range:
        with self._lock:
            start = self._taken
            # Chunks shrink towards the end, so that the threads finish together.
            fair_share = max(1, (self.count - start) // (2 * self.threads * self.grain))
            self._taken = min(self.count, start + self.grain * min(grains, fair_share))
            return range(start, self._taken)


def _start_pool() -> None:
    global _executor
    _executor = ThreadPoolExecutor(MAX_THREADS, "voisin")  # starts a thread only when none is idle


_executor: ThreadPoolExecutor
_start_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_pool)
