"""The map from a table's rows to points, fitted on the training rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from voisin._core.arrays import Array, Floats
from voisin._core.checks import choose
from voisin.table import survey
from voisin.table.columns import Kind, Layout, Levels, Table, no_such_column
from voisin.table.scaling import SCALINGS, present

FeatureWeights = Mapping[Any, float] | ArrayLike | None

# The most coordinates that one column of categories takes.
_CATEGORY_WIDTH = 32


class Encoder:
    """Scales numbers and dates, spreads categories over coordinates, and weights each column.

    A missing number becomes its column's median (its mean, if nothing is scaled), and a column that has
    some in training gains a 0/1 coordinate saying so. Numbers that need none of this pass through as they
    are, in their dtype.

    Attributes
    ----------
    layout
        The training columns. `encode` takes a table of those that are used.
    ignored
        The reason why each column that "auto" left out was, by name or position.
    scale
        The scaling in effect: None also when "auto" found wide data in one unit.
    """

    def __init__(self, table: Table, scale: str | None, feature_weights: FeatureWeights) -> None:
        automatic = isinstance(feature_weights, str) and choose("feature_weights", feature_weights, {"auto": True})
        weights = _weights(table, None if automatic else feature_weights)
        self.ignored: dict[str | int, str] = {}
        if automatic:
            self._ignore(table, weights, survey.identifiers(table), "an identifier")
        if scale == "auto" and survey.share_a_unit(table.columns(np.flatnonzero(weights).tolist())):
            scale = None
        fit_scaling = None if scale is None else choose("scale", scale, SCALINGS)
        if automatic and scale is not None:
            self._ignore(table, weights, survey.constants(table), "constant")

        self.scale = scale
        self.layout = Layout(table.names, table.kinds, np.flatnonzero(weights).tolist())
        table, weights = table.columns(self.layout.used), weights[self.layout.used]
        self._categories = {j: _Categories(table, j, weights[j]) for j in table.levels}
        self._numeric = [j for j, kind in enumerate(table.kinds) if kind is not Kind.CATEGORY]
        self._weights = weights[self._numeric]
        self._weighted = bool((self._weights != 1).any())

        numbers = table.columns(self._numeric).values
        self._scaling = None if fit_scaling is None else fit_scaling(numbers)
        self._fills, gappy = _fills(numbers, robust=scale is not None)
        # In wide raw data a flag per column would double the width, and be in no unit of theirs.
        self._flagged = np.flatnonzero(gappy & (scale is not None or len(self._numeric) < survey.WIDE))

    def encode(self, table: Table) -> Array:
        numbers = table.columns(self._numeric).values
        flags = np.isnan(numbers[:, self._flagged]) * self._weights[self._flagged]
        if numbers.dtype.kind == "f" and np.isnan(numbers.min(initial=0)):
            numbers = np.where(np.isnan(numbers), self._fills.astype(numbers.dtype), numbers)
        if self._scaling is not None:
            numbers = self._scaling(numbers)
        elif numbers.dtype.kind != "f" and numbers.shape[1] < survey.WIDE:
            numbers = numbers.astype(np.float64)  # saves compiling a search for each dtype
        if self._weighted:
            numbers = numbers * self._weights
        if not self._categories and not len(self._flagged):
            return np.ascontiguousarray(numbers)
        points = [coding.encode(table.values[:, j], table.levels[j]) for j, coding in self._categories.items()]
        return np.hstack([numbers, flags, *points])

    def _ignore(self, table: Table, weights: Floats, positions: list[int], reason: str) -> None:
        """Leave these columns out, unless no other is left."""
        if np.delete(weights, positions).any():
            weights[positions] = 0
            self.ignored |= {table.name(j): reason for j in positions}


class _Categories:
    """A point for each category, equally far from every other; the origin for those never seen.

    Up to `_CATEGORY_WIDTH` categories are one-hot. More get distinct random corners of a cube, which are
    nearly equidistant, and as far apart in Euclidean terms.
    """

    def __init__(self, table: Table, position: int, weight: float) -> None:
        levels = table.levels[position]
        counts = np.bincount(table.values[:, position].astype(np.int64))
        seen = {levels[code] for code in np.flatnonzero(counts).tolist()}
        ordered = sorted(seen, key=lambda level: (level is None, level))
        self._slots = {level: slot for slot, level in enumerate(ordered)}
        if len(seen) <= _CATEGORY_WIDTH:
            corners, self._side = np.eye(len(seen), dtype=np.int8), weight
        else:
            draws = np.random.default_rng(0).choice(1 << _CATEGORY_WIDTH, len(seen), replace=False)
            bits = np.unpackbits(draws.astype("<u4").view(np.uint8)).reshape(-1, _CATEGORY_WIDTH)
            corners, self._side = 2 * bits.astype(np.int8) - 1, weight / np.sqrt(_CATEGORY_WIDTH)
        self._corners = np.vstack([corners, np.zeros_like(corners[0])])

    def encode(self, codes: Array, levels: Levels) -> Floats:
        found, codes = np.unique(codes.astype(np.int64), return_inverse=True)
        slots = np.array([self._slots.get(levels[code], -1) for code in found.tolist()], np.int64)
        return self._corners[slots[codes]] * np.float64(self._side)


def _fills(numbers: Array, robust: bool) -> tuple[Floats, Array]:
    """What stands in for a missing value in each column, and whether the column has any."""
    fills = np.einsum("ij->j", numbers, dtype=np.float64, casting="same_kind") / len(numbers)
    gappy = np.isnan(fills)
    for j in np.flatnonzero(gappy | robust):
        fills[j] = (np.median if robust else np.mean)(present(numbers[:, j]))
    return fills, gappy


def _weights(table: Table, given: Any) -> Floats:
    width = len(table.kinds)
    if given is None:
        return np.ones(width)
    if hasattr(given, "items"):
        positions = {str(table.name(j)): j for j in range(width)}
        by_name, given = given, [1.0] * width
        for name, weight in by_name.items():
            if str(name) not in positions:
                raise ValueError(f"feature_weights: the table has {no_such_column(name, list(positions))}")
            given[positions[str(name)]] = weight
    weights = np.array(given)
    if weights.shape != (width,) or weights.dtype.kind not in "biuf":
        raise ValueError(f"feature_weights must hold one number for each of the {width} columns, got {given!r}")
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
        raise ValueError(f"feature_weights must be finite, zero or more, and not all zero, got {given!r}")
    return weights.astype(np.float64)
