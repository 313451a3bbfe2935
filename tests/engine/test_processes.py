"""The kernel cache and the thread pool, as other processes, threads and signals meet them."""

import os
import shutil
import signal
import subprocess
import sys
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import voisin
from voisin._jit import pool
from voisin._jit.pool import run_in_chunks

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")

QUERY = """
import voisin
from voisin._jit import on_compile
compiled = []
with on_compile(lambda: compiled.append(1)):
    ids = voisin.Index([[0], [4], [9]]).query([[5]], 2)[1]
print(ids.tolist(), "compiled" if compiled else "loaded")
"""


def start(program, **environment):
    command = [sys.executable, "-c", textwrap.dedent(program)]
    settings = os.environ | {name: str(value) for name, value in environment.items()}
    return subprocess.Popen(command, env=settings, stdout=subprocess.PIPE, text=True)


def output(process):
    with process:
        try:
            text = process.communicate(timeout=300)[0]
        finally:
            process.kill()
    assert process.returncode == 0
    return text.strip()


def test_the_cache_survives_a_race_and_damage(tmp_path):
    racers = [start(QUERY, VOISIN_CACHE_DIR=tmp_path) for _ in range(4)]
    assert {output(racer).rsplit(" ", 1)[0] for racer in racers} == {"[[1, 2]]"}
    assert output(start(QUERY, VOISIN_CACHE_DIR=tmp_path)) == "[[1, 2]] loaded"
    for damage in (lambda content: b"", lambda content: content[:5000] + bytes(64) + content[5064:]):
        for path in tmp_path.iterdir():
            path.write_bytes(damage(path.read_bytes()))
        assert output(start(QUERY, VOISIN_CACHE_DIR=tmp_path)) == "[[1, 2]] compiled"
    assert output(start(QUERY, VOISIN_CACHE_DIR=tmp_path)) == "[[1, 2]] loaded"


@posix_only
def test_an_unwritable_package_and_home_still_get_a_cache_that_follows_the_source(tmp_path):
    package = tmp_path / "site" / "voisin"
    shutil.copytree(Path(voisin.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # A file where a folder is needed stops even root.
    (package / "__pycache__").touch()
    (tmp_path / "home").touch()
    places = {"PYTHONPATH": package.parent, "HOME": tmp_path / "home", "TMPDIR": tmp_path}
    places |= dict.fromkeys(["XDG_CACHE_HOME", "VOISIN_CACHE_DIR", "NUMBA_CACHE_DIR"], "")
    assert output(start(QUERY, **places)) == "[[1, 2]] compiled"
    assert output(start(QUERY, **places)) == "[[1, 2]] loaded"
    with (package / "metrics" / "minkowski.py").open("a") as source:
        source.write("# edited\n")
    assert output(start(QUERY, **places)) == "[[1, 2]] compiled"


def test_index_needs_no_other_library():
    program = QUERY + "import sys; print({'sklearn', 'pandas', 'polars', 'narwhals'} & set(sys.modules))"
    assert output(start(program)).endswith("set()")
    assert output(start("import sys, voisin; print('numpy' in sys.modules)")) == "False"


@pytest.mark.parametrize("method", ["scan", "kdtree"])
def test_eight_threads_share_an_index_of_read_only_arrays(method):
    rows, queries = np.concatenate([[0, 4, 9], np.arange(100.0, 3000)])[:, None], np.full((3000, 1), 5.0)
    rows.flags.writeable = queries.flags.writeable = False
    index = voisin.Index(rows, method=method)
    with ThreadPoolExecutor(8) as callers:
        answers = list(callers.map(lambda _: index.query(queries, 2)[1], range(32)))
    assert (np.array(answers) == [1, 2]).all()


@posix_only
def test_a_child_forked_after_a_query_and_an_exit_handler_can_query():
    program = """
        import atexit, os, warnings, numpy, voisin
        index = voisin.Index([[0], [4], [9]], threads=2)
        def ask():
            print(numpy.unique(index.query(numpy.full((20_000, 1), 5), 2)[1], axis=0), flush=True)
        ask()
        warnings.simplefilter("ignore")
        if os.fork() == 0:
            ask()
            os._exit(0)
        os.wait()
        atexit.register(ask)
    """
    assert output(start(program)).splitlines() == ["[[1 2]]"] * 3


@posix_only
@pytest.mark.parametrize("method", ["scan", "kdtree"])
def test_ctrl_c_stops_a_query_that_would_take_hours(method):
    program = f"""
        import os, signal, threading, numpy, voisin
        signal.signal(signal.SIGINT, signal.default_int_handler)
        rows = numpy.random.default_rng(0).normal(size=(200_000, 30))
        index = voisin.Index(rows, method={method!r})
        index.query(rows[:300], 1)
        threading.Timer(0.5, os.kill, (os.getpid(), {signal.SIGINT.value})).start()
        try:
            index.query(numpy.broadcast_to(numpy.ones(30), (10**8, 30)), 1)
        except KeyboardInterrupt:
            print(index.query(rows[:3], 1)[1].ravel())
    """
    assert output(start(program)) == "[0 1 2]"


def test_chunks_cover_the_range_once():
    covered = np.zeros(100_003, int)

    def work(start, stop):
        covered[start:stop] += 1

    run_in_chunks(work, len(covered), grain=7, threads=5)
    assert (covered == 1).all()


def test_a_helper_whose_thread_failed_to_start_is_still_waited_for(monkeypatch):
    """An executor queues the work before it fails, so another of its threads may take it up."""
    helping, done = threading.Event(), []

    def submit_and_fail(task):
        threading.Thread(target=task).start()
        helping.wait(60)
        raise RuntimeError("can't start new thread")

    def work(start, stop):
        if start == 0:
            helping.set()
            time.sleep(0.2)
        done.append(start)

    monkeypatch.setattr(pool._executor, "submit", submit_and_fail)
    run_in_chunks(work, 2, grain=1, threads=2)
    assert sorted(done) == [0, 1]


def test_the_earliest_failure_is_raised_whichever_thread_meets_it_first():
    later_failed = threading.Event()

    def work(start, stop):
        if start == 0:
            later_failed.wait(60)
        later_failed.set()
        raise ValueError(f"chunk at {start}")

    with pytest.raises(ValueError, match="chunk at 0"):
        run_in_chunks(work, 100, grain=1, threads=2)
