"""Exact search on an NVIDIA GPU, beside PyTorch's matrix product with `topk`: python -m benchmarks.gpu"""

import itertools
import sys
import timeit
from functools import cache

import numpy as np
import torch

import voisin
from benchmarks.timing import table, timed

ROWS, QUERIES = 1_000_000, 10_000
WIDTHS, KS = (128, 768), (10, 100)
# (queries, rows) of the distances that the peer holds at a time. It gets the fastest for each job.
CHUNKS = [(256, ROWS), (1024, ROWS), (2500, ROWS), (2500, 250_000), (QUERIES, 125_000), (QUERIES, 32_768)]


def gaussian(count, width):
    return torch.randn(count, width, device="cuda")


def clustered(count, width, clusters=1000):
    """Tight clusters of very unequal sizes, off the origin, in which a few directions vary most."""
    members = torch.multinomial(torch.arange(1, clusters + 1, device="cuda") ** -0.7, count, replacement=True)
    spreads = torch.arange(1, width + 1, device="cuda") ** -0.25
    return 1 + gaussian(clusters, width)[members] + spreads * gaussian(count, width)


class TorchSearch:
    """Squared distances by one fused product for each chunk, then `topk`. Answers go where the queries were."""

    def __init__(self, rows, precision, chunk):
        self.rows, self.precision, self.chunk = torch.as_tensor(rows, device="cuda"), precision, chunk
        self.squares = torch.linalg.vector_norm(self.rows, dim=1).square()

    def query(self, queries, k):
        torch.set_float32_matmul_precision(self.precision)
        parts = [self._search(part, k) for part in torch.as_tensor(queries, device="cuda").split(self.chunk[0])]
        answer = [torch.cat(side) for side in zip(*parts, strict=True)]
        torch.cuda.synchronize()
        return answer if torch.is_tensor(queries) else [side.cpu().numpy() for side in answer]

    def _search(self, queries, k):
        scores, ids = [], []
        for first in range(0, len(self.rows), self.chunk[1]):
            span = slice(first, first + self.chunk[1])
            block = torch.addmm(self.squares[span], -2 * queries, self.rows[span].T)
            best = block.topk(k, largest=False, sorted=False)
            scores.append(best.values)
            ids.append(best.indices + first)
        best = torch.cat(scores, 1).topk(k, largest=False)
        distances = (best.values + queries.square().sum(1, keepdim=True)).clamp(min=0).sqrt()
        return distances, torch.cat(ids, 1).gather(1, best.indices)


def best_seconds(call, runs=3):
    """With no rest between runs, which would let the card's clock drop."""
    return min(timeit.repeat(call, number=1, repeat=runs))


@cache
def best_chunk(width, k, precision):
    rows, queries = gaussian(ROWS, width), gaussian(QUERIES, width)

    def seconds(chunk):
        peer = TorchSearch(rows, precision, chunk)
        peer.query(queries[: chunk[0]], k)
        return best_seconds(lambda: peer.query(queries, k), runs=1)

    return min(CHUNKS, key=seconds)


def measure(build, rows, queries, k):
    """Seconds to query, seconds to build and query, and the answer."""
    index = build(rows)
    answer = index.query(queries, k)
    alone = best_seconds(lambda: index.query(queries, k))
    return alone, best_seconds(lambda: build(rows).query(queries, k), runs=2), answer


def compare(on_card, on_host, cpu_index, k):
    """The cells of one line in each of the three tables."""
    width = on_host[0].shape[1]
    cpu_seconds, expected = timed(lambda: cpu_index.query(on_host[1], k))
    query_cells, build_cells = [], []
    for arrays in (on_card, on_host):
        *ours, answer = measure(lambda rows: voisin.Index(rows, device="cuda"), *arrays, k)
        if not all(map(np.array_equal, answer, expected)):
            raise AssertionError(f"The GPU and the CPU disagree on {width} columns with k={k}.")
        chunk = best_chunk(width, k, "highest")
        *theirs, answer = measure(lambda rows, chunk=chunk: TorchSearch(rows, "highest", chunk), *arrays, k)
        for cells, own, other in zip((query_cells, build_cells), ours, theirs, strict=True):
            cells += [milliseconds(own), milliseconds(other), f"{other / own:.1f}x"]
    rough = TorchSearch(on_card[0], "high", best_chunk(width, k, "high"))
    rough_ids = rough.query(on_host[1], k)[1]
    other_cells = [
        " x ".join(f"{side:,}" for side in chunk),
        share_right(answer[1], expected[1]),
        milliseconds(best_seconds(lambda: rough.query(on_card[1], k), runs=2)),
        share_right(rough_ids, expected[1]),
        milliseconds(cpu_seconds),
    ]
    return query_cells, build_cells, other_cells


def milliseconds(seconds):
    return f"{1000 * seconds:,.0f}"


def share_right(ids, expected):
    """Of the queries, those with the right ids in the right order."""
    if (ids[:, 0] == expected[:, 0]).mean() < 0.5:
        raise AssertionError("The peer is not doing the same job.")
    return f"{(ids == expected).all(axis=1).mean():.1%}"


def report():
    lines = [], [], []
    for make, width in itertools.product((gaussian, clustered), WIDTHS):
        torch.manual_seed(0)
        on_card = make(ROWS + QUERIES, width).split([ROWS, QUERIES])
        on_host = [part.cpu().numpy() for part in on_card]
        cpu_index = voisin.Index(on_host[0], method="scan")
        cpu_index.query(on_host[1][:100], KS[0])
        for k in KS:
            for part, cells in zip(lines, compare(on_card, on_host, cpu_index, k), strict=True):
                part.append([f"{make.__name__.capitalize()}, {width}", k, *cells])
                print(*part[-1], sep=" | ", file=sys.stderr)
    job = ["Data, columns", "k"]
    timings = [*job, "voisin, card", "PyTorch, card", "Lead", "voisin, host", "PyTorch, host", "Lead"]
    others = [*job, "PyTorch's chunk", "Right in float32", "TF32, card", "Right in TF32", "voisin, CPU"]
    return "\n\n".join(
        [
            f"{torch.cuda.get_device_name()}, {cpu_index.threads} CPU threads, PyTorch {torch.__version__}. "
            f"{ROWS:,} rows, {QUERIES:,} queries, milliseconds.",
            "Query alone:",
            table(timings, lines[0]),
            "Build and query:",
            table(timings, lines[1]),
            "The peer's settings and accuracy, and other ways to query:",
            table(others, lines[2]),
        ]
    )


if __name__ == "__main__":
    print(report())
