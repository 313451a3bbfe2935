"""Timing, and Markdown tables."""

import time

_REST_SECONDS = 0.3  # OpenMP and BLAS threads spin for a while after a call, which would slow the next tool


def timed(call):
    """The seconds that one call takes, and its result."""
    time.sleep(_REST_SECONDS)
    began = time.perf_counter()
    result = call()
    return time.perf_counter() - began, result


def best_seconds(call, runs=3):
    return min(timed(call)[0] for _ in range(runs))


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
