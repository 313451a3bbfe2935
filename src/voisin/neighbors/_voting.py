"""From neighbours to the weighted `Voters` that the shared rules count, under scikit-learn's `weights`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from voisin._core.arrays import Array, Floats, Ints
from voisin._core.neighborhoods import Neighborhoods
from voisin._core.points import for_each_chunk
from voisin.neighbors._base import KNeighborsMixin, RadiusNeighborsMixin
from voisin.neighbors._graphs import split
from voisin.rules import KERNELS, Voters

Decide = Callable[[Array | slice, Voters], None]


class Group(NamedTuple):
    """Queries with equally many neighbours. `numbers` is None if they are all the queries."""

    numbers: Ints | None
    distances: Floats
    ids: Ints
    given: Floats | None  # by a user's function


class Poll(NamedTuple):
    """The neighbours of `size` queries, of which those in `lonely` have none."""

    size: int
    groups: list[Group]
    lonely: Ints
    weights: Any
    threads: int

    def take(self, decide: Decide, answer_width: int = 1) -> None:
        """Call `decide(queries, their voters)` on blocks that stay in cache, from several threads."""
        for group in self.groups:

            def on_block(start: int, stop: int, group: Group = group) -> None:
                span = slice(start, stop)
                distances = group.distances[span]
                weights = weigh(self.weights, distances, None if group.given is None else group.given[span])
                voters = Voters(group.ids[span], distances, weights, share=False)
                decide(span if group.numbers is None else group.numbers[span], voters)

            width = max(group.ids.shape[1], answer_width)
            for_each_chunk(on_block, len(group.ids), width, self.threads)


def weigh(weights: Any, distances: Floats, given: Floats | None) -> Floats:
    """The weight of each neighbour. Those of infinite weight, if a query has any, vote alone and equally.

    "distance" is a plain 1/d rather than the rules' scaled one, so that sums round, and tie, as scikit-learn's do.
    """
    if given is None:
        if weights != "distance":
            return KERNELS["uniform"](distances)
        with np.errstate(divide="ignore", over="ignore"):
            given = 1 / distances
    if (infinite := np.isinf(given)).any():
        return np.where(infinite.any(axis=1, keepdims=True), infinite, given)
    return given


def ask_function(weights: Any, distances: Floats) -> Floats | None:
    """What `weights` makes of these distances, if it is a function. One that returns None means equal weights."""
    given = weights(distances.copy()) if callable(weights) else None
    return None if given is None else _shaped(given, distances.shape)


def poll_nearest(model: KNeighborsMixin, X: Any) -> Poll:
    distances, ids = model.kneighbors(X)
    group = Group(None, distances, ids, ask_function(model.weights, distances))
    return Poll(len(ids), [group], ids[:0, 0], model.weights, model._search.cores)


def poll_within(model: RadiusNeighborsMixin, X: Any) -> Poll:
    found = model._within(X, None)
    given, sizes = _ask_function_of_lists(model.weights, found), np.diff(found.offsets)
    order, groups = np.argsort(sizes, kind="stable"), []
    for numbers in np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1):
        if size := sizes[numbers[0]]:
            places = found.offsets[numbers, None] + np.arange(size)
            groups.append(
                Group(numbers, found.distances[places], found.ids[places], None if given is None else given[places])
            )
    return Poll(len(found), groups, np.flatnonzero(sizes == 0), model.weights, model._search.cores)


def _ask_function_of_lists(weights: Any, found: Neighborhoods) -> Floats | None:
    """Around a radius, a function takes and returns an array with an array for each query."""
    given = weights(split(found.distances.copy(), found.offsets)) if callable(weights) else None
    if given is None:
        return None
    sizes = np.diff(found.offsets).tolist()
    if np.isscalar(given) or len(given) != len(sizes):
        raise ValueError(f"weights must return an array of weights for each of the {len(sizes)} queries.")
    return np.concatenate([_shaped(own, (size,)) for own, size in zip(given, sizes, strict=True)])


def _shaped(given: Any, shape: tuple[int, ...]) -> Floats:
    weights = np.asarray(given, np.float64)
    if weights.shape not in ((), shape):
        raise ValueError(f"weights returned shape {weights.shape} for distances of shape {shape}.")
    return np.broadcast_to(weights, shape)
