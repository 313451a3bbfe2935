"""Points as float16 codes, and the bounds on a key that follow from the product of two codes.

A point is moved and scaled so that typical ones are about 1 long. It then becomes a code of a fixed length,
with three float32 facts. The *score* of row `x` for query `q` is `|x|^2 - 2 x.q`, which is the key less
`|q|^2`; for negated products it is `-x.q`. Up to a tiny share of itself, it lies within

    square[x] - (code[x] . code[q]) * step[x] * step[q]  +-  doubt[x] * doubt[q]

The functions here take NumPy and PyTorch arrays alike, so they are tested without a GPU too.
"""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from voisin._core.points import Points

Tensor: TypeAlias = Any

_CODE_LENGTH = 2.0**12  # far from both ends of float16's range
# Within these lengths, a score neither overflows float32 nor loses as much as its doubt to underflow.
_SHORTEST = 2.0**-40
_LONGEST = 2.0**40
_SAMPLE = 255


def product_error(width: int) -> float:
    """How far a computed `x.q` can be from the true one, as a share of `|x| |q|`.

    Rounding both factors to float16 costs 2^-11 each. A tensor core adds exact products to its sum in blocks of
    four or more, but may truncate each addend, and the result, to 24 bits of the largest: at most 1.5 * 2^-23
    for each column. The rest of 2^-22 allows for subnormal codes being flushed to zero, and 2^-18 for the
    float32 steps that follow.
    """
    return math.expm1(2 * 2.0**-11 + width * 2.0**-22 + 2.0**-18)


class Encoded(NamedTuple):
    """Each point's code and facts."""

    codes: Tensor
    squares: Tensor
    steps: Tensor
    doubts: Tensor


class Coder(NamedTuple):
    """Encodes points, and converts between limits on keys and limits on scores."""

    centre: Tensor
    scale: float
    of_gaps: bool

    def encode(self, points: Tensor) -> Encoded:
        """A point too far out for float32 gets an infinite doubt, so that nothing is ruled out by it."""
        moved = (points - self.centre) * self.scale
        squares = (moved * moved).sum(1)
        too_far = squares > _LONGEST**2
        moved[too_far], squares[too_far] = 0.0, 0.0
        lengths = (squares**0.5).clip(min=_SHORTEST)
        factors = lengths * math.sqrt(2 if self.of_gaps else 1)  # two of these multiply to 2 |x| |q|
        doubts = factors * math.sqrt(product_error(points.shape[1]))
        doubts[too_far] = math.inf
        moved *= (_CODE_LENGTH / lengths)[:, None]
        return Encoded(moved, squares * self.of_gaps, factors / _CODE_LENGTH, doubts)

    def aim(self, limits: Tensor, query_squares: Tensor) -> Tensor:
        """A value that no lower bound exceeds if the row's key is within the limit."""
        # A limit below all finite scores would become NaN, which nothing is within.
        return _widen((limits * self.scale**2 - query_squares).clip(min=-(_LONGEST**3)), query_squares)

    def key_above(self, upper_bounds: Tensor, query_squares: Tensor) -> Tensor:
        """A value that the key of a row with this upper bound does not exceed."""
        return (_widen(upper_bounds, query_squares) + query_squares) / self.scale**2


def above_ties(keys: Tensor) -> Tensor:
    """Values above all keys that differ from these by underflow alone, or that report the same distances."""
    return keys + abs(keys) * 2.0**-39 + 2.0**-999


def _widen(scores: Tensor, query_squares: Tensor) -> Tensor:
    """Allow for a few float32 roundings of the score, and for float64 sums over the widest rows."""
    return scores + abs(scores) * 2.0**-19 + query_squares * 2.0**-27


def fit_coder(points: Points, of_gaps: bool) -> Coder:
    """Any centre and scale are sound. Medians make the bounds tight for most rows, whatever the others are."""
    sample = points.take(np.random.default_rng(0).integers(len(points.values), size=_SAMPLE))
    centre = np.sort(sample, axis=0)[_SAMPLE // 2] * of_gaps
    with np.errstate(over="ignore"):
        reaches = np.abs(sample - centre).max(axis=1)
        reach = np.median(reaches[reaches > 0]) if reaches.any() else 1.0
    return Coder(centre, 1 / float(np.clip(reach, 2.0**-400, 2.0**400)), of_gaps)
