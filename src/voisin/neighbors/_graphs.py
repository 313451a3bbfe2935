"""Neighbours in the forms that scikit-learn passes around: sparse graphs, and arrays of arrays."""

import itertools
import warnings
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.exceptions import EfficiencyWarning
from sklearn.utils import check_array

from voisin._core.arrays import Array, Floats, Ints
from voisin._core.neighborhoods import Neighborhoods
from voisin.neighbors._validation import check_parameters

Graph: TypeAlias = Any  # a SciPy sparse matrix with a row for each query, whose stored zeros are neighbours too


def flatten(distances: Floats, ids: Ints) -> Neighborhoods:
    """The answer to a query for k neighbours, in the form that any answer can take."""
    return Neighborhoods(np.arange(len(ids) + 1) * ids.shape[1], ids.ravel(), distances.ravel())


def owners(offsets: Ints) -> Ints:
    """For each neighbour, the number of its query."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def only(found: Neighborhoods, kept: Array) -> Neighborhoods:
    offsets = found.offsets - np.searchsorted(np.flatnonzero(~kept), found.offsets)
    return Neighborhoods(offsets, found.ids[kept], found.distances[kept])


def split(values: Array, offsets: Ints) -> Array:
    """An array of objects, which holds each query's share of `values`."""
    shares = (values[start:stop] for start, stop in itertools.pairwise(offsets.tolist()))
    return np.fromiter(shares, object, len(offsets) - 1)


def split_neighbors(found: Neighborhoods, rows: int, by_distance: bool, with_distances: bool) -> tuple[Array, ...]:
    """Arrays of arrays: the distances if they are wanted, then the ids. Unless `by_distance`, ids ascend."""
    distances, ids = found.distances, found.ids
    if not by_distance:
        graph = sparse.csr_array((distances, ids, found.offsets), shape=(len(found), rows))
        graph.sort_indices()
        distances, ids = graph.data, graph.indices.astype(np.int64, copy=False)
    return tuple(split(values, found.offsets) for values in ((distances, ids) if with_distances else (ids,)))


def check_mode(mode: str) -> None:
    if mode not in ("connectivity", "distance"):
        raise ValueError(f'Unsupported mode, must be one of "connectivity", or "distance" but got "{mode}" instead')


def as_graph(found: Neighborhoods, rows: int, mode: str) -> Graph:
    """A CSR graph with each query's neighbours nearest first, of the type that scikit-learn is set to give."""
    values = found.distances if mode == "distance" else np.ones(len(found.ids))
    # Unlike an array, a matrix narrows its indices to 32 bits, which some of the graph's users need.
    graph = sparse.csr_matrix((values, found.ids, found.offsets), shape=(len(found), rows))
    return sparse.csr_array(graph) if get_config().get("sparse_interface") == "sparray" else graph


def check_precomputed(X: Any) -> Any:
    """Distances as an array, or as a CSR graph with each row in rising order. The caller's graph is not changed."""
    if not sparse.issparse(X):
        return check_array(X, ensure_non_negative=True, input_name="X")
    _check_keeps_zeros(X)
    graph = check_array(X, accept_sparse="csr", ensure_non_negative=True, input_name="precomputed distance matrix")
    return sort_graph_by_row_values(graph, copy=True)


def sort_graph_by_row_values(graph: Graph, copy: bool = False, warn_when_not_sorted: bool = True) -> Graph:
    """Store each row of a sparse graph in rising order of value, as estimators want precomputed distances.

    Parameters
    ----------
    graph : sparse matrix
        In CSR format, or with `copy=True` also CSC, COO or LIL.
    copy : bool
        Whether to leave `graph` as it is, and sort a copy. A graph that is in order is never copied.
    warn_when_not_sorted : bool
        Whether to give an `EfficiencyWarning` if there is any sorting to do.

    Returns
    -------
    sparse matrix in CSR format

    Examples
    --------
    >>> graph = sparse.csr_array([[0, 3, 1], [2, 0, 1]])
    >>> sort_graph_by_row_values(graph, warn_when_not_sorted=False).data
    array([1, 3, 1, 2])
    """
    check_parameters("sort_graph_by_row_values", graph=graph, copy=copy, warn_when_not_sorted=warn_when_not_sorted)
    _check_keeps_zeros(graph)
    if graph.format == "csr":
        falls = np.flatnonzero(graph.data[1:] < graph.data[:-1]) + 1
        if np.isin(falls, graph.indptr).all():
            return graph
    elif not copy:
        raise ValueError(f"graph is in {graph.format!r} format. Use copy=True to allow the conversion to 'csr'.")
    if warn_when_not_sorted:
        warnings.warn(
            "The sparse graph was not sorted by row values, and sorting it takes time. To do it once, call "
            "sort_graph_by_row_values with warn_when_not_sorted=False.",
            EfficiencyWarning,
            stacklevel=2,
        )
    graph = graph.tocsr(copy=copy)
    order = np.lexsort((graph.data, owners(graph.indptr)))
    graph.data, graph.indices = graph.data[order], graph.indices[order]
    graph.has_sorted_indices = graph.has_canonical_format = False
    return graph


def _check_keeps_zeros(graph: Graph) -> None:
    if graph.format not in ("csr", "csc", "coo", "lil"):
        raise TypeError(
            f"The {graph.format!r} format is not supported due to its handling of explicit zeros, "
            "which in a graph are neighbours at distance zero: use 'csr'."
        )
