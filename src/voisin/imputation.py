"""`Imputer`: the gaps of a mixed table, filled from the nearest rows by Gower's distance."""

from datetime import time, timedelta
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from voisin import metrics
from voisin._core.arrays import Array, Floats, Ints
from voisin._core.checks import choose, whole_number
from voisin.index import Index
from voisin.models.base import TableEstimator
from voisin.neighbors._donors import Donors, find_donors
from voisin.rules import Mean, Median, Voters
from voisin.table import Encoder, Kind, Kinds, Table, find_columns, open_source, read_like, read_table
from voisin.table.cells import is_missing

_AVERAGES: dict[str, type[Mean | Median]] = {"mean": Mean, "median": Median}


class Imputer(OneToOneFeatureMixin, TransformerMixin, TableEstimator):  # type: ignore[misc]
    """Fill each gap of a raw table from the nearest fitted rows that have a value in its column.

    Rows are compared by Gower's distance, on the columns that both have. Categories and booleans get their donors'
    mode, and dates, durations and ordered categories the middle donor's value. A row that shares no column with any
    donor gets the same of the whole column. Identifiers, and columns that were empty, keep their gaps.

    Parameters
    ----------
    k : int
        The number of donors. Among rows at equal distances the earlier give, and among modes the nearer.
    numbers : {"mean", "median"}
        What numbers get.
    kinds, threads
        As for `Classifier`.

    Examples
    --------
    >>> from voisin import Imputer
    >>> flats = [[30, "north", 500], [32, "north", 540], [90, "south", 1500], [31, None, None]]
    >>> Imputer(k=2).fit_transform(flats)[3].tolist()
    [31, 'north', 520.0]
    """

    k: int
    numbers: str
    kinds: Kinds

    def __init__(self, k: int = 5, numbers: str = "mean", *, kinds: Kinds = None, threads: int | None = None) -> None:
        self._store(locals())

    def fit(self, X: Any, y: Any = None) -> Self:
        """Keep the rows of `X` as donors."""
        k, average = whole_number("k", self.k), choose("numbers", self.numbers, _AVERAGES)
        table = read_table(X, self.kinds)
        layout = Encoder(table, None, "auto").layout
        used, source = table.columns(layout.used), open_source(open_source(X).filled({}))
        self._k, self._average, self._layout, self._source = k, average, layout, source
        self._codes = {j: {level: code for code, level in enumerate(levels)} for j, levels in used.levels.items()}
        self._rows = self._as_numbers(used)
        self._kinds = [Kind.DATE if self._holds_times(j) else kind for j, kind in enumerate(used.kinds)]
        self._note_columns(table)
        return self

    def transform(self, X: Any) -> Any:
        """`X` with its gaps filled: an array, or a dataframe of the same kind with its columns in the fitted order."""
        check_is_fitted(self)
        queries = self._as_numbers(read_like(X, self._layout, type(self).__name__))
        build_index = partial(Index, metric=metrics.Gower(list(self._codes)).fitted(self._rows), threads=self.threads)
        found: dict[int, list[tuple[Ints, Array]]] = {}
        for donors in find_donors(self._rows, ~np.isnan(self._rows), queries, np.isnan(queries), self._k, build_index):
            found.setdefault(donors.column, []).append((donors.queries, self._gifts(donors)))
        opened, fills = open_source(X), {}
        positions = find_columns(opened, self._layout, type(self).__name__)
        for j, parts in found.items():
            rows, gifts = map(np.concatenate, zip(*parts, strict=True))
            if self._kinds[j] is Kind.ORDERED:  # a category outside the order has no rank, but is no gap
                empty = list(map(is_missing, opened.cells(positions[j], rows)))
                rows, gifts = rows[empty], gifts[empty]
            cells = gifts.tolist() if self._kinds[j] is Kind.NUMBER else self._source.cells(self._layout.used[j], gifts)
            if cells:
                fills[positions[j]] = rows, cells
        if opened.names is None or self._layout.names is None:
            return opened.filled(fills)
        # `set_output` names the columns by position, as does any later step that takes arrays.
        ranks = {name: j for j, name in enumerate(self._layout.names)}
        order = np.argsort([ranks.get(name, len(ranks)) for name in opened.names], kind="stable")
        return open_source(opened.filled(fills)).select(order.tolist())

    def _holds_times(self, column: int) -> bool:
        """Whether the cells are durations or times of day, which are read as seconds but cannot be filled with them."""
        first = np.isnan(self._rows[:, column]).argmin(axis=0, keepdims=True)
        return isinstance(self._source.cells(self._layout.used[column], first)[0], time | timedelta | np.timedelta64)

    def _as_numbers(self, table: Table) -> Floats:
        """Categories by their training codes, unseen ones as -1, and NaN wherever a cell is missing."""
        values = table.values.astype(np.float64)
        for j, codes in self._codes.items():
            recoded = np.array([np.nan if level is None else codes.get(level, -1) for level in table.levels[j]])
            values[:, j] = recoded[values[:, j].astype(np.int64)]
        return values

    def _gifts(self, donors: Donors) -> Array:
        """For each gap its number or, in any other kind of column, the fitted row whose cell it takes."""
        column, comparable = self._rows[:, donors.column], np.isfinite(donors.distances)
        gifts = self._decide(donors.column, donors.ids, comparable | ~comparable[:, :1])
        if not comparable[:, 0].all():
            givers = np.flatnonzero(~np.isnan(column))[None]
            gifts[~comparable[:, 0]] = self._decide(donors.column, givers, np.ones(givers.shape, bool))
        return gifts

    def _decide(self, column: int, ids: Ints, giving: Array) -> Array:
        kind, values = self._kinds[column], self._rows[ids, column]
        places = np.arange(ids.size).reshape(ids.shape)
        voters = Voters(places, np.zeros(ids.shape), giving.astype(np.float64), share=False)
        if kind is Kind.NUMBER:
            return self._average(values.ravel(), None).predict(voters)
        if kind in (Kind.DATE, Kind.ORDERED):
            misses = np.abs(values - Median(values.ravel(), None).predict(voters)[:, None])
        else:
            misses = -_counts(values, giving)
        chosen: Ints = ids[np.arange(len(ids)), np.where(giving, misses, np.inf).argmin(axis=1)]
        return chosen


def _counts(values: Floats, giving: Array) -> Floats:
    """How many of its line's giving values each value equals. A tally would need room for every category."""
    codes = np.unique(values, return_inverse=True)[1]
    pairs = np.unique(codes + np.arange(len(values))[:, None] * values.size, return_inverse=True)[1]
    counts: Floats = np.bincount(pairs.ravel(), giving.ravel()).astype(np.float64)[pairs]
    return counts
