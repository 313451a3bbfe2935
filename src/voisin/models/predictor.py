"""A fitted model, free of scikit-learn: encode the rows, find their voters, weigh them, apply the rule."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np

from voisin import metrics
from voisin._core.arrays import Array, Floats, Ints
from voisin._core.checks import choose, whole_number
from voisin._core.points import BadRowError
from voisin.index import Index
from voisin.models.tuning import Candidates, Rule, Weights
from voisin.rules import AVERAGES, TIE_BREAKS, Electorate, Mean, Median, Sites, Vote, Voters
from voisin.table import Encoder, Table

R = TypeVar("R", bound=Rule)

# Manhattan distance predicts a little better on mixed tables, since one large gap counts for less. Beyond this many
# numbers, the far faster Euclidean search matters more.
_MANHATTAN_CELLS = 500_000

# Numbers encoded at a time, so that prediction needs no second copy of a long table.
_BATCH_CELLS = 1 << 23


class UnmeasurableRowError(ValueError):
    """A row that the metric has no meaning for. The arguments are its position and the fault."""

    def __str__(self) -> str:
        return "row {}, once scaled and encoded, {}".format(*self.args)


@dataclass(frozen=True)
class Settings:
    """How voters are found and weighed; `Classifier` describes each setting."""

    k: int | str = "auto"
    weights: Weights = "auto"
    metric: Any = "auto"
    distance_ties: str = "share"
    bandwidth: float | str = "auto"
    threads: int | None = None
    seed: int = 0
    device: str = "cpu"


class Predictor(Generic[R]):
    """Everything learnt from a training table. Its methods take tables of the columns the encoder uses."""

    def __init__(
        self, table: Table, encoder: Encoder, make_rule: Callable[[Sites | None], R], settings: Settings
    ) -> None:
        candidates = Candidates(settings.k, settings.weights, settings.bandwidth, len(table))
        share = choose("distance_ties", settings.distance_ties, {"share": True, "first": False})
        seed = whole_number("seed", settings.seed, least=0)

        self.encoder = encoder
        points = encoder.encode(table.columns(encoder.layout.used))
        self.metric = settings.metric
        if self.metric == "auto":
            mixed, on_cpu = encoder.scale is not None, str(settings.device) == "cpu"
            self.metric = "manhattan" if mixed and on_cpu and points.size <= _MANHATTAN_CELLS else "euclidean"
        self._distance = metrics.resolve(self.metric)
        if self._distance.least_distance < 0:
            raise ValueError(f"metric {self.metric!r} can be negative, so it cannot weigh votes; try 'cosine'")
        self._check(points, first_row=0)
        self._batch_rows = max(1, _BATCH_CELLS // points.shape[1])

        build_index = partial(Index, metric=self.metric, threads=settings.threads, seed=seed, device=settings.device)
        self.electorate = Electorate(points, share, build_index)
        self.rule = make_rule(self.electorate.sites)
        self.choice = candidates.best(points, self.electorate, self.rule, seed)

    def predict(self, table: Table) -> Array:
        """Class numbers or averages."""
        dtype = np.int64 if isinstance(self.rule, Vote) else np.float64
        return self.fill(np.empty(len(table), dtype), table, self.rule.predict)

    def fill(self, answers: Array, table: Table, answer: Callable[[Voters], Any]) -> Array:
        """Store what `answer` makes of each row's weighted voters."""
        kernel = self.choice.kernel()
        for start in range(0, len(table), self._batch_rows):
            rows = slice(start, start + self._batch_rows)
            points, batch = self.encoder.encode(table.rows(rows)), answers[rows]
            self._check(points, start)
            # Where training rows repeat, queries do too, and each may tie with a great many sites.
            points, sites = (points, None) if self.electorate.sites is None else Sites.merge(points)
            for positions, voters in self.electorate.voters(points, self.choice.k, None, self.rule.width):
                batch[positions] = answer(voters.weighted(kernel))
            if sites is not None:
                batch[:] = batch[sites.of_row]
        return answers

    def _check(self, points: Array, first_row: int) -> None:
        """The index would refuse the same rows, but knows them only by their place among sites or blocks."""
        try:
            self._distance.points(points, threads=1)
        except BadRowError as error:
            raise UnmeasurableRowError(first_row + int(error.row), error.fault) from None


def voting(labels: Ints, vote_ties: str, seed: int) -> Callable[[Sites | None], Vote]:
    """The maker of a classifier's rule. `labels` number the classes from 0."""
    return partial(Vote, labels, tie_break=choose("vote_ties", vote_ties, TIE_BREAKS), seed=seed)


def averaging(targets: Floats, local: str) -> Callable[[Sites | None], Mean | Median]:
    """The maker of a regressor's rule."""
    return partial(choose("local", local, {"auto": Mean, **AVERAGES}), targets)
