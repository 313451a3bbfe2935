"""Taking predictions apart: from a block of voters to an `Explanation` for each query."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from voisin._core.arrays import Array, Floats, Ints
from voisin.models.explanation import Explanation, Explanations, Name
from voisin.models.panel import Hearing
from voisin.models.predictor import Predictor
from voisin.rules import ROUNDING, Sites
from voisin.table import Kind, Table

# Numbers in the largest array made for one lot of queries.
_LOT_CELLS = 1 << 21

# The fields of an explanation that depend on the task: from a query's number, the targets and weights of the rows
# shown, and the number of other voters.
_Outcome = Callable[[int, Array, Floats, int], dict[str, Any]]


class Explainer:
    """`source` is the training table as it was given, and `labels` the classes, if any."""

    def __init__(self, predictor: Predictor, source: Table, labels: Array | None) -> None:
        self._predictor, self._source, self._labels = predictor, source, labels
        examples = predictor.examples
        self._masses = np.ones(len(examples)) if examples.masses is None else examples.masses
        self._sites = predictor.panel.electorate.sites or Sites(
            np.arange(len(examples)), np.ones(len(examples), np.int64)
        )
        self._mean = predictor.panel.mean_of(examples.targets.astype(np.float64))
        self._by_site = np.lexsort((-self._masses, self._sites.of_row))
        self._starts = self._sites.sizes.cumsum() - self._sites.sizes
        self._names = [examples.table.name(j) for j in range(len(examples.table.kinds))]

    def explain(self, table: Table, most: int) -> Explanations:
        found: dict[int, Explanation] = {}
        for positions, queries, hearing in self._predictor.panel.hear(table, self._predictor.choice.k):
            seats = np.arange(len(hearing.voters))[queries]
            step = max(1, _LOT_CELLS // (hearing.voters.sites.shape[1] * len(self._predictor.encoder.axis_sources)))
            for start in range(0, len(positions), step):
                lot = slice(start, start + step)
                explained = self._explain(hearing.take(seats[lot]), table.rows(positions[lot]), most)
                found.update(zip(positions[lot].tolist(), explained, strict=True))
        return Explanations([found[position] for position in range(len(table))])

    def _explain(self, hearing: Hearing, queries: Table, most: int) -> Iterator[Explanation]:
        examples, voters = self._predictor.examples, hearing.weighted(self._predictor.choice)
        unit_weights = voters.weights / self._mean.total(voters)[:, None]
        shown = [self._heaviest(*found, most) for found in zip(voters.sites, unit_weights, strict=True)]
        counts = [len(rows) for rows, _ in shown]
        all_shown, ends = np.concatenate([rows for rows, _ in shown]), np.cumsum(counts)

        pairs = queries.rows(np.arange(len(shown)).repeat(counts)), examples.table.rows(all_shown)
        gaps = self._predictor.space.gaps(*pairs)
        shares = gaps / gaps.sum(axis=1, keepdims=True).clip(1e-300)
        cells, asked = _by_name(self._source.rows(examples.ids[all_shown])), _by_name(queries)
        outcome = self._averages(hearing, queries) if self._labels is None else self._votes(hearing, self._labels)

        for query, (rows, places) in enumerate(shown):
            own = slice(ends[query] - len(rows), ends[query])
            weights = unit_weights[query, places] * self._masses[rows]
            others = int(self._sites.sizes[voters.sites[query]] @ (unit_weights[query] > 0)) - len(rows)
            yield Explanation(
                query={name: column[query] for name, column in asked.items()},
                rows=examples.ids[rows],
                neighbors={name: column[own] for name, column in cells.items()},
                distances=voters.distances[query, places],
                weights=weights,
                shares=dict(zip(self._names, shares[own].T, strict=True)),
                others=others,
                others_weight=max(0.0, 1 - float(weights.sum())) if others else 0.0,
                **outcome(query, examples.targets[rows], weights, others),
            )

    def _averages(self, hearing: Hearing, queries: Table) -> _Outcome:
        choice = self._predictor.choice
        voters, predictions = hearing.weighted(choice), hearing.predict(choice)
        means = self._mean.predict(voters)
        corrections = self._corrections(hearing, queries, self._mean.shares(voters), predictions - means)
        return lambda query, targets, weights, others: {
            "prediction": float(predictions[query]),
            "probabilities": None,
            "targets": targets.tolist(),
            "others_part": float(means[query] - weights @ targets) if others else 0.0,
            "corrections": {name: float(steps[query]) for name, steps in corrections.items() if steps[query]},
        }

    def _votes(self, hearing: Hearing, labels: Array) -> _Outcome:
        choice = self._predictor.choice
        winners, shares = labels[hearing.predict(choice)].tolist(), hearing.probabilities(choice)

        def by_label(weights: Floats, least: float) -> dict[Any, float]:
            return dict(zip(labels[weights > least].tolist(), weights[weights > least].tolist(), strict=True))

        return lambda query, targets, weights, others: {
            "prediction": winners[query],
            "probabilities": by_label(shares[query], 0),
            "targets": labels[targets].tolist(),
            "others_part": by_label(shares[query] - np.bincount(targets, weights, len(labels)), ROUNDING),
            "corrections": {},
        }

    def _heaviest(self, sites: Ints, unit_weights: Floats, most: int) -> tuple[Ints, Ints]:
        """One query's `most` heaviest rows, and the place of each among its sites. No site is listed in full."""
        counts = np.minimum(self._sites.sizes[sites], most) * (unit_weights > 0)
        places = np.arange(len(sites)).repeat(counts)
        rows = self._by_site[self._starts[sites[places]] + np.arange(len(places)) - (counts.cumsum() - counts)[places]]
        order = np.argsort(-unit_weights[places] * self._masses[rows], kind="stable")[:most]
        return rows[order], places[order]

    def _corrections(self, hearing: Hearing, queries: Table, shares: Floats, total: Floats) -> dict[Name, Floats]:
        """The `total` step from the voters' mean to each prediction, by cause."""
        predictor, steps = self._predictor, {}
        space, choice = predictor.space, predictor.choice
        if choice.trend_weight and space.embedding:
            sites, places = np.unique(hearing.voters.sites, return_inverse=True)
            theirs = space.effects(predictor.examples.table.rows(self._by_site[self._starts[sites]]))[:, :, 0]
            gaps = np.einsum("ij,ijk->ki", shares, space.effects(queries)[:, None, :, 0] - theirs[places])
            steps = dict(zip(self._names, choice.trend_weight * space.embedding.trend_unit * gaps, strict=True))
        if choice.ridge is not None or predictor.settings.local == "median":
            steps["median" if choice.ridge is None else "local slope"] = total - sum(steps.values())
        return steps


def _by_name(table: Table) -> dict[Name, list[object]]:
    return {table.name(j): table.cells(j) for j, kind in enumerate(table.kinds) if kind is not Kind.IGNORED}
