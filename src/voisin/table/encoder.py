"""The map from a table's rows to points, fitted on the training rows."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from voisin._core.arrays import Array, Floats, Ints
from voisin._core.checks import choose
from voisin.table import survey
from voisin.table.columns import Kind, Layout, Table, by_position
from voisin.table.scaling import SCALINGS, present

FeatureWeights = Mapping[Any, float] | ArrayLike | None

# The most coordinates that one column of categories takes.
_CATEGORY_WIDTH = 32


class Features(NamedTuple):
    """A table on its way to points: scaled numbers with their flags, and each category's row in its `corners`.

    The last corner is for categories that training did not have.
    """

    numbers: Floats
    slots: Ints
    corners: Sequence[Floats]

    def select(self, rows: Ints | slice, numeric: Ints, categorical: Ints) -> Self:
        corners = [self.corners[j] for j in categorical]
        return type(self)(self.numbers[rows][:, numeric], self.slots[rows][:, categorical], corners)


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
        The scaling in effect: None also when "auto" found wide data in one unit, and may `keep_unit`.
    sources, axis_sources
        For each of the `features`, and for each axis of the points, the used column that it comes from.
    """

    def __init__(
        self, table: Table, scale: str | None, feature_weights: FeatureWeights, keep_unit: bool = True
    ) -> None:
        automatic = isinstance(feature_weights, str) and choose("feature_weights", feature_weights, {"auto": True})
        weights = _weights(table, None if automatic else feature_weights)
        unwanted = [j for j, kind in enumerate(table.kinds) if kind is Kind.IGNORED]
        self.ignored = {table.name(j): "as asked" for j in unwanted}
        weights[unwanted] = 0
        if not weights.any():
            raise ValueError("kinds and feature_weights leave no column to learn from")
        if automatic:
            self._ignore(table, weights, survey.identifiers(table), "an identifier")
        if scale == "auto" and keep_unit and survey.share_a_unit(table.columns(np.flatnonzero(weights).tolist())):
            scale = None
        fit_scaling = None if scale is None else choose("scale", scale, SCALINGS)
        if automatic and scale is not None:
            self._ignore(table, weights, survey.constants(table), "constant")

        self.scale = scale
        self.layout = Layout(table.names, table.kinds, np.flatnonzero(weights).tolist(), table.orders)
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

        self.sources = np.array([*self._numeric, *np.take(self._numeric, self._flagged), *self._categories], np.int64)
        widths = [coding.corners.shape[1] for coding in self._categories.values()]
        self.axis_sources = self.sources.repeat([1] * (len(self.sources) - len(widths)) + widths)

    def encode(self, table: Table) -> Array:
        numbers, flags = self._numbers(table)
        if not self._categories and not len(self._flagged):
            return np.ascontiguousarray(numbers)
        points = [coding.corners[coding.slots(table, j)] * coding.side for j, coding in self._categories.items()]
        return np.hstack([numbers, flags, *points])

    def features(self, table: Table) -> Features:
        """What a metric is learnt from. A flag, or a category, that differs adds about 2 to a Manhattan distance."""
        numbers, flags = self._numbers(table)
        slots = np.array([coding.slots(table, j) for j, coding in self._categories.items()], np.int64)
        corners = [coding.manhattan_corners() for coding in self._categories.values()]
        return Features(np.hstack([numbers, 2 * flags]), slots.reshape(len(corners), len(table)).T, corners)

    def _numbers(self, table: Table) -> tuple[Array, Floats]:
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
        return numbers, flags

    def _ignore(self, table: Table, weights: Floats, positions: list[int], reason: str) -> None:
        """Leave these columns out, unless no other is left."""
        positions = [j for j in positions if weights[j]]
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
            corners, self.side = np.eye(len(seen), dtype=np.int8), np.float64(weight)
        else:
            draws = np.random.default_rng(0).choice(1 << _CATEGORY_WIDTH, len(seen), replace=False)
            bits = np.unpackbits(draws.astype("<u4").view(np.uint8)).reshape(-1, _CATEGORY_WIDTH)
            corners, self.side = 2 * bits.astype(np.int8) - 1, weight / np.sqrt(_CATEGORY_WIDTH)
        self.corners = np.vstack([corners, np.zeros_like(corners[0])])

    def slots(self, table: Table, position: int) -> Ints:
        levels = table.levels[position]
        found, codes = np.unique(table.values[:, position].astype(np.int64), return_inverse=True)
        slots = np.array([self._slots.get(levels[code], -1) for code in found.tolist()], np.int64)
        return slots[codes]

    def manhattan_corners(self) -> Floats:
        """Corners that are 2 apart in Manhattan distance. Two categories need only one axis for that."""
        if len(self._slots) == 2:
            return np.array([[-1.0], [1.0], [0.0]])
        corners: Floats = self.corners * (1.0 if len(self._slots) <= _CATEGORY_WIDTH else 2 / _CATEGORY_WIDTH)
        return corners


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
        stated = by_position("feature_weights", given, table.names, width)
        given = [stated.get(j, 1.0) for j in range(width)]
    weights = np.array(given)
    if weights.shape != (width,) or weights.dtype.kind not in "biuf":
        raise ValueError(f"feature_weights must hold one number for each of the {width} columns, got {given!r}")
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
        raise ValueError(f"feature_weights must be finite, zero or more, and not all zero, got {given!r}")
    return weights.astype(np.float64)
