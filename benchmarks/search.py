"""Exact search on the CPU: building an index and querying it, beside the fastest peers."""

import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import voisin
from benchmarks import datasets, peers
from benchmarks.timing import best_seconds, table, timed
from voisin._jit.tile import FORM

WIDE_PEERS = (peers.FAISS, peers.INTELEX)
TREE_PEERS = (peers.PYKDTREE, peers.NANOFLANN, peers.SCIPY)
WIDE_TARGET = 4 if "VNNI" in FORM.name else 2
_CHECKED_QUERIES = 100
_WARM_ROWS = 3000


@dataclass(frozen=True)
class Job:
    name: str
    data: Callable[[], tuple[np.ndarray, np.ndarray]]
    peers: tuple[peers.Peer, ...]
    target: float = 2
    k: int = 10
    metric: str = "euclidean"


def drawn(draw, rows, width, queries, dtype=np.float64):
    """Rows and queries from one seeded call of `draw(rng, shape)`."""
    return lambda: tuple(np.split(draw(np.random.default_rng(0), (rows + queries, width)).astype(dtype), [rows]))


def gaussian(rng, shape):
    return rng.standard_normal(shape)


def uniform(rng, shape):
    return rng.random(shape)


def clusters(count, spread):
    return lambda rng, shape: (
        gaussian(rng, shape) + spread * gaussian(rng, (count, shape[1]))[rng.integers(count, size=shape[0])]
    )


def sentinels(rng, shape):
    return np.where(uniform(rng, shape) < 0.05, -9999, gaussian(rng, shape))


def sparse_flags(rng, shape):
    return uniform(rng, shape) < 3 / shape[1]


def repeated(rng, shape):
    return gaussian(rng, (20, shape[1]))[rng.integers(20, size=shape[0])]


def with_a_flag(rng, shape):
    return np.column_stack([100 * rng.integers(2, size=shape[0]), uniform(rng, shape)[:, 1:]])


def many_scales(rng, shape):
    return gaussian(rng, shape) * 10.0 ** rng.integers(-25, 25, (shape[0], 1))


def fashion():
    return tuple(datasets.fashion_mnist(part)[0].astype(np.float32) for part in ("train", "t10k"))


def embeddings():
    return tuple(np.split(datasets.sentence_embeddings(), [100_000]))


def cities():
    """Each city asks for its neighbours, in random order."""
    places = datasets.cities()
    return places, np.random.default_rng(0).permutation(places)


WIDE = (
    Job("Fashion-MNIST", fashion, WIDE_PEERS, WIDE_TARGET),
    Job("Sentence embeddings", embeddings, WIDE_PEERS, WIDE_TARGET),
    Job("Gaussian", drawn(gaussian, 200_000, 32, 10_000, np.float32), WIDE_PEERS, WIDE_TARGET),
    Job("Gaussian", drawn(gaussian, 100_000, 128, 10_000, np.float32), WIDE_PEERS, WIDE_TARGET),
    Job("Gaussian", drawn(gaussian, 50_000, 1536, 10_000, np.float32), WIDE_PEERS, WIDE_TARGET),
    Job("Sentence embeddings", embeddings, WIDE_PEERS, k=100),
    Job("Sentence embeddings, cosine", embeddings, (peers.FAISS,), metric="cosine"),
    Job("Gaussian, Manhattan", drawn(gaussian, 50_000, 64, 5000, np.float32), (peers.FAISS,), metric="manhattan"),
    Job("Gaussian", drawn(gaussian, 5000, 64, 10_000, np.float32), WIDE_PEERS),
    Job("Gaussian", drawn(gaussian, 200_000, 128, 100, np.float32), WIDE_PEERS),
    Job("30 tight clusters", drawn(clusters(30, 20), 100_000, 128, 5000, np.float32), WIDE_PEERS),
)
NARROW = (
    Job("Uniform", drawn(uniform, 1_000_000, 3, 1_000_000), TREE_PEERS, 4),
    Job("Uniform", drawn(uniform, 1_000_000, 3, 1_000_000), TREE_PEERS, k=1),
    Job("Uniform", drawn(uniform, 1_000_000, 3, 100_000), TREE_PEERS, k=100),
    Job("Uniform", drawn(uniform, 1_000_000, 6, 100_000), TREE_PEERS, 3),
    Job("Gaussian", drawn(gaussian, 500_000, 8, 30_000), TREE_PEERS, 3),
    Job("World cities", cities, TREE_PEERS, 2.5),
    Job("World cities", cities, TREE_PEERS, k=1),
)
HOSTILE = tuple(
    Job(name, drawn(draw, rows, width, queries), (peers.SKLEARN_ANY,), 1, k)
    for name, draw, rows, width, queries, k in [
        ("5% of values are -9999", sentinels, 50_000, 128, 2000, 10),
        ("3 clusters, 1e9 apart", clusters(3, 1e9), 50_000, 128, 2000, 10),
        ("About 3 flags set in a row", sparse_flags, 50_000, 256, 2000, 10),
        ("20 distinct rows", repeated, 50_000, 128, 2000, 10),
        ("k is 10% of the rows", gaussian, 50_000, 128, 2000, 5000),
        ("Lengths from 1e-25 to 1e25", many_scales, 50_000, 128, 2000, 10),
        ("One column is 0 or 100", with_a_flag, 200_000, 4, 10_000, 10),
        ("20 distinct rows", repeated, 100_000, 2, 10_000, 10),
    ]
)


def search(job, rows, queries, method="auto"):
    return voisin.Index(rows, metric=job.metric, method=method).query(queries, job.k)


def agreement(job, rows, queries, our_distances, their_ids):
    """The share of a peer's neighbours that are as near as our k-th. Raises if the peer's are ever nearer."""
    from scipy.spatial.distance import cdist

    name = {"manhattan": "cityblock"}.get(job.metric, job.metric)
    their_ids, ours = np.reshape(their_ids, (len(queries), -1)), our_distances[:_CHECKED_QUERIES]
    theirs = np.sort([cdist(queries[[i]], rows[their_ids[i]], name)[0] for i in range(len(ours))], axis=1)
    if (theirs < ours * (1 - 1e-9) - 1e-12).any():
        raise AssertionError(f"{job.name}: a peer found nearer rows than voisin")
    return np.mean(theirs <= ours[:, -1:] * (1 + 1e-9) + 1e-12)


def race(job):
    rows, queries = job.data()
    distances = search(job, rows, queries)[0]  # which also compiles
    trials = []
    for peer in job.peers:
        for settings in peer.settings:

            def call(rows=rows, queries=queries, peer=peer, settings=settings):
                return peer.search(rows, queries, min(job.k, len(rows)), job.metric, **settings)

            call(rows[:_WARM_ROWS], queries[:50])
            seconds, ids = timed(call)
            trials.append((seconds, peer.name, agreement(job, rows, queries, distances, ids), call))
    theirs, name, agreed, call = min(trials, key=lambda trial: trial[0])
    theirs = min(theirs, best_seconds(call, runs=2))
    ours = best_seconds(lambda: search(job, rows, queries))
    return [
        job.name,
        f"{len(rows):,} × {rows.shape[1]:,}",
        f"{len(queries):,}",
        job.k,
        f"{ours:.3f}",
        f"{theirs:.3f} {name}",
        f"{agreed:.0%}",
        f"**{theirs / ours:.1f}×**",
        f"{job.target}×" + ("" if theirs / ours >= job.target else ", missed"),
    ]


def races(jobs):
    header = ["Data", "Rows", "Queries", "k", "voisin (s)", "Fastest peer (s)", "Agrees", "Ratio", "Target"]
    return table(header, map(race, jobs))


def planner():
    """`auto` beside both structures, on data near the point where they draw."""

    def on_a_subspace(rng, shape):
        return gaussian(rng, (shape[0], 5)) @ gaussian(rng, (5, shape[1]))

    def compare(name, draw, count, width):
        job = Job(name, drawn(draw, count, width, 10_000), ())
        rows, queries = job.data()
        seconds = [best_seconds(lambda m=m: search(job, rows, queries, m)) for m in ("scan", "kdtree", "auto")]
        chosen = voisin.Index(rows).plan.method
        times = (f"{each:.3f}" for each in seconds)
        return [name, f"{count:,} × {width}", *times, chosen, f"{seconds[2] / min(seconds[:2]):.2f}"]

    cases = [("Gaussian", gaussian, count, width) for count, width in [(2000, 7), (20_000, 7), (20_000, 9)]]
    cases += [("Uniform", uniform, 300_000, width) for width in (9, 11, 13)]
    cases += [("5 directions", on_a_subspace, 50_000, 100), ("30 clusters", clusters(30, 5), 100_000, 20)]
    header = ["Data", "Rows", "scan (s)", "kdtree (s)", "auto (s)", "Choice", "auto / better (target 1.3)"]
    return table(header, [compare(*case) for case in cases])


def memory():
    """What NumPy allocates, which is all that voisin does."""

    def measure(name, rows):
        voisin.Index(rows).query(rows[:1000], 10)
        tracemalloc.start()
        index = voisin.Index(rows)
        held = tracemalloc.get_traced_memory()[0]
        working = []
        for count in (20_000, 200_000) if rows.shape[1] > 10 else (1_000_000, 10_000_000):
            queries = np.resize(rows, (count, rows.shape[1]))
            tracemalloc.reset_peak()
            before = tracemalloc.get_traced_memory()[0]
            output = sum(part.nbytes for part in index.query(queries, 10))
            working.append(f"{(tracemalloc.get_traced_memory()[1] - before - output) / 1e6:.0f} MB for {count:,}")
        tracemalloc.stop()
        return [f"{name} {len(rows):,} × {rows.shape[1]}", f"{held / rows.nbytes:.2f}×", *working]

    cases = [(20_000, 32), (20_000, 384), (1_000_000, 3)]
    rows = [measure("Gaussian", drawn(gaussian, *case, 0, np.float32)()[0]) for case in cases]
    return table(["Rows (float32)", "Index / rows", "Working set of a query", "Ten times the queries"], rows)
