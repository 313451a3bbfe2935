"""Which rows a sweep visits, and in what order.

Rows come in stripes, and the stripes in a scrambled order: on sorted data each row would otherwise beat all
those before it, and be kept for a while.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voisin._core.arrays import Ints, round_up
from voisin._jit.pool import checkpoint

STRIPE_ROWS = 64  # the bits of a mask, and a multiple of every tile's rows
_VALUES_PER_LEG = 2**28  # under a tenth of a second, even on exact keys
_GOLDEN_RATIO = 0.6180339887  # its multiples fall more evenly than any other number's


class Route(NamedTuple):
    firsts: Ints  # each stripe's first row
    masks: Ints  # which of its rows take part


class Leg(NamedTuple):
    """The stripes of a route from `start` up to `stop`."""

    route: Route
    start: int
    stop: int


def route_through(chosen: NDArray[np.bool_]) -> Route:
    padded = np.zeros(round_up(len(chosen), STRIPE_ROWS), bool)
    padded[: len(chosen)] = chosen
    masks = np.packbits(padded, bitorder="little").view(np.int64)
    stripes = np.flatnonzero(masks)
    stripes = stripes[np.argsort(stripes * _GOLDEN_RATIO % 1)]
    return Route(stripes * STRIPE_ROWS, masks[stripes])


def legs(route: Route, values_per_row: int) -> Iterator[Leg]:
    """The route in pieces that are short enough to stop between."""
    stripes, step = len(route.firsts), max(1, _VALUES_PER_LEG // (STRIPE_ROWS * values_per_row))
    for start in range(0, stripes, step):
        checkpoint()
        yield Leg(route, start, min(start + step, stripes))
