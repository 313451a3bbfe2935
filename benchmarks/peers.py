"""The tools that voisin is timed against. Each builds an index, queries it on every core, and returns ids."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from voisin._jit.pool import available_threads

MINKOWSKI_P = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf}


@dataclass(frozen=True)
class Peer:
    name: str
    search: Callable
    settings: tuple[dict, ...] = ({},)
    """All are tried, and the fastest counts."""


def _faiss(rows, queries, k, metric, blas_threshold=20):
    import faiss

    faiss.cvar.distance_compute_blas_threshold = blas_threshold
    if metric == "cosine":
        rows, queries = rows.copy(), queries.copy()
        faiss.normalize_L2(rows)
        faiss.normalize_L2(queries)
    kinds = {"euclidean": faiss.METRIC_L2, "manhattan": faiss.METRIC_L1, "chebyshev": faiss.METRIC_Linf}
    index = faiss.IndexFlat(rows.shape[1], kinds.get(metric, faiss.METRIC_INNER_PRODUCT))
    index.add(rows)
    return index.search(queries, k)[1]


def _estimator(module):
    def search(rows, queries, k, metric, algorithm="brute"):
        neighbors = __import__(module, fromlist=["NearestNeighbors"])
        model = neighbors.NearestNeighbors(n_neighbors=k, metric=metric, algorithm=algorithm, n_jobs=-1)
        return model.fit(rows).kneighbors(queries)[1]

    return search


def _pykdtree(rows, queries, k, metric, leaf):
    from pykdtree.kdtree import KDTree

    return KDTree(rows, leafsize=leaf).query(queries, k=k)[1]


def _nanoflann(rows, queries, k, metric, leaf):
    from pynanoflann import KDTree

    tree = KDTree(n_neighbors=k, metric={"euclidean": "l2", "manhattan": "l1"}[metric], leaf_size=leaf)
    tree.fit(rows)
    return tree.kneighbors(queries, n_jobs=available_threads())[1]


def _scipy(rows, queries, k, metric, leaf):
    from scipy.spatial import KDTree

    tree = KDTree(rows, leafsize=leaf, balanced_tree=False, compact_nodes=False)
    return tree.query(queries, k, p=MINKOWSKI_P[metric], workers=-1)[1]


_LEAVES = ({"leaf": 16}, {"leaf": 32}, {"leaf": 64})
FAISS = Peer("faiss flat", _faiss)
INTELEX = Peer("scikit-learn-intelex", _estimator("sklearnex.neighbors"))
SKLEARN = Peer("scikit-learn", _estimator("sklearn.neighbors"))
SKLEARN_ANY = Peer("scikit-learn", SKLEARN.search, ({"algorithm": "brute"}, {"algorithm": "auto"}))
PYKDTREE = Peer("pykdtree", _pykdtree, _LEAVES)
NANOFLANN = Peer("nanoflann", _nanoflann, _LEAVES)
SCIPY = Peer("SciPy", _scipy, _LEAVES)
