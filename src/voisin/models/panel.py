"""Training rows in a space, ready to vote: the search for voters, and what their votes come to."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from voisin import metrics
from voisin._core.arrays import Array, Floats, Ints
from voisin._core.points import BadRowError
from voisin.index import Index
from voisin.models.examples import Examples
from voisin.models.settings import Settings, Weights
from voisin.models.space import Placed, Space
from voisin.rules import (
    KERNELS,
    KERNELS_BY_BANDWIDTH,
    TIE_BREAKS,
    Electorate,
    Kernel,
    MatchesFirst,
    Mean,
    Median,
    Planes,
    Sites,
    UserKernel,
    Vote,
    Voters,
)
from voisin.table import Table

# Numbers encoded at a time, so that prediction needs no second copy of a long table.
_BATCH_CELLS = 1 << 23

# A plane slopes along the widest axes only, since its cost is cubic in their number. One that was asked for gets more.
_PLANE_AXES = {"auto": 12, "linear": 32}

# Learning has compiled a scan already. On so few rows a tree is not worth compiling as well.
_SCANNED_ROWS = 2000


class UnmeasurableRowError(ValueError):
    """A row that the metric has no meaning for. The arguments are its position and the fault."""

    def __str__(self) -> str:
        return "row {}, once scaled and encoded, {}".format(*self.args)


class Choice(NamedTuple):
    """How votes are weighed and corrected.

    Attributes
    ----------
    matches_first
        Whether rows at distance zero vote alone, whatever the weights.
    trend_weight
        The share of the difference in trend by which a voter's target is moved towards the query.
    ridge
        That of the plane through the voters; None to take their plain mean.
    """

    k: int
    weights: Weights
    bandwidth: float | None = None
    matches_first: bool = False
    trend_weight: float = 0.0
    ridge: float | None = None

    def kernel(self) -> Kernel:
        kernel: Kernel
        if callable(self.weights):
            kernel = UserKernel(self.weights)
        elif self.bandwidth is None:
            kernel = KERNELS[self.weights]
        else:
            kernel = KERNELS_BY_BANDWIDTH[self.weights](self.bandwidth)
        return MatchesFirst(kernel) if self.matches_first else kernel


class Panel:
    """The rows of `examples`, placed in `space` and indexed by `method`."""

    def __init__(self, space: Space, examples: Examples, settings: Settings, method: str = "auto") -> None:
        self.space, self.examples = space, examples
        points, trend = space.place(examples.table)
        self._metric = metrics.resolve(space.metric).fitted(points)
        self._check(points, examples.ids)
        build_index = partial(
            Index,
            metric=self._metric,
            method="scan" if space.embedding and len(points) < _SCANNED_ROWS else method,
            threads=settings.threads,
            seed=settings.seed,
            device=settings.device,
        )
        self.electorate = Electorate(points, settings.distance_ties == "share", build_index)
        sites, targets, masses = self.electorate.sites, examples.targets, examples.masses

        self.rule: Vote | Mean | Median
        if examples.classes is None:
            self.rule = (Median if settings.local == "median" else Mean)(targets, sites, masses)
        else:
            self.rule = Vote(targets, sites, TIE_BREAKS[settings.vote_ties], settings.seed, masses, examples.classes)

        corrects = examples.classes is None and settings.local == "auto" and space.embedding is not None
        self.trend = Mean(trend, sites, masses) if corrects else None
        self.plane_axes: Ints | None = None
        if corrects or settings.local == "linear":
            spreads = points[examples.sample(_SCANNED_ROWS, settings.seed)].std(axis=0, dtype=np.float64)
            self.plane_axes = np.argsort(-spreads, kind="stable")[: _PLANE_AXES[settings.local]]
            self.plane_sites = np.empty((len(self.electorate.index), len(self.plane_axes)))
            self.plane_sites[slice(None) if sites is None else sites.of_row] = points[:, self.plane_axes]

    def mean_of(self, by_row: Floats) -> Mean:
        """The rule that averages any quantity of the training rows over voters."""
        return Mean(by_row, self.electorate.sites, self.examples.masses)

    def hear(self, table: Table, k: int) -> Iterator[tuple[Ints, Array | slice, "Hearing"]]:
        """The voters of new rows, a block at a time: positions in the table, and the query that each one is."""
        step = max(1, _BATCH_CELLS // len(self.space.encoder.axis_sources))
        for start in range(0, len(table), step):
            placed = self.space.place(table.rows(slice(start, start + step)))
            positions = start + np.arange(len(placed.points))
            self._check(placed.points, positions)
            # Where training rows repeat, queries do too, and each may tie with a great many sites.
            copies = None if self.electorate.sites is None else Sites.merge(self._identity(placed))[1]
            if copies is None:
                yield from ((positions[block], slice(None), hearing) for block, hearing in self._hear(placed, k))
                continue
            for block, hearing in self._hear(placed.take(copies.first_rows()), k):
                seats = np.full(len(copies.sizes), -1)
                seats[block] = np.arange(len(block))
                heard = np.flatnonzero(seats[copies.of_row] >= 0)
                yield positions[heard], seats[copies.of_row[heard]], hearing

    def hear_own(self, rows: Ints, k: int, leave_out: bool = True) -> Iterator[tuple[Ints, "Hearing"]]:
        """The voters of these training rows, a block of them at a time, each row barred from its own vote."""
        placed = self.space.place(self.examples.table.rows(rows))
        return ((rows[block], hearing) for block, hearing in self._hear(placed, k, rows if leave_out else None))

    def own_losses(self, rows: Ints, choice: Choice) -> Floats:
        """The leave-one-out loss of each of these training rows."""
        losses = np.empty(len(self.examples))
        for block, hearing in self.hear_own(rows, choice.k):
            losses[block] = hearing.losses(choice, self.examples.targets[block])
        return losses[rows]

    def _hear(self, placed: Placed, k: int, left_out: Ints | None = None) -> Iterator[tuple[Ints, "Hearing"]]:
        axes = self.plane_axes if self.plane_axes is not None else np.arange(0)
        for block, voters in self.electorate.voters(placed.points, k, left_out, max(self.rule.width, len(axes) ** 2)):
            yield block, Hearing(self, voters, Placed(placed.points[block[:, None], axes], placed.trend[block]))

    def _identity(self, placed: Placed) -> Array:
        """All that a prediction depends on."""
        return placed.points if self.trend is None else np.column_stack(placed)

    def _check(self, points: Array, positions: Ints) -> None:
        """The index would refuse the same rows, but knows them only by their place among sites or blocks."""
        try:
            self._metric.points(points, threads=1)
        except BadRowError as error:
            raise UnmeasurableRowError(int(positions[error.row]), error.fault) from None


class Hearing(NamedTuple):
    """A block of queries before a panel: their voters, and their own place on the axes of its planes."""

    panel: Panel
    voters: Voters
    queries: Placed

    def take(self, queries: Array | slice) -> "Hearing":
        return Hearing(self.panel, self.voters[queries], self.queries.take(queries))

    def nearest(self, k: int) -> "Hearing":
        return self._replace(voters=self.voters.nearest(k))

    def without(self, rows: Ints) -> "Hearing":
        """With one training row barred from each query's vote."""
        return self._replace(voters=self.panel.electorate.without(self.voters, rows))

    def weighted(self, choice: Choice) -> Voters:
        return self.voters.weighted(choice.kernel())

    def planes(self, choice: Choice) -> Planes:
        voters, rule = self.weighted(choice), self.panel.rule
        assert isinstance(rule, Mean)
        return Planes(voters, rule.shares(voters), self.panel.plane_sites, self.queries.points)

    def trend_gaps(self, voters: Voters) -> Floats:
        """How far each query's trend lies above its voters'."""
        return (
            np.zeros(len(voters)) if self.panel.trend is None else self.queries.trend - self.panel.trend.predict(voters)
        )

    def predict(self, choice: Choice) -> Array:
        """Class numbers, or corrected averages."""
        voters = self.weighted(choice) if choice.ridge is None else self.planes(choice).tilted(choice.ridge)
        verdicts = self.panel.rule.predict(voters)
        return verdicts + choice.trend_weight * self.trend_gaps(voters) if choice.trend_weight else verdicts

    def running(self, choice: Choice) -> Array:
        """What `predict` would give for k = 1, 2 and so on, without a plane. No voters may tie."""
        voters, rule, trend = self.weighted(choice), self.panel.rule, self.panel.trend
        assert not isinstance(rule, Median)
        if trend is None:
            return rule.running(voters)
        return rule.running(voters) + choice.trend_weight * (self.queries.trend[:, None] - trend.running(voters))

    def probabilities(self, choice: Choice) -> Floats:
        assert isinstance(self.panel.rule, Vote)
        return self.panel.rule.probabilities(self.weighted(choice))

    def losses(self, choice: Choice, targets: Array) -> Floats:
        """Brier scores, which are far less noisy than errors; squared errors; or a median's absolute errors."""
        if isinstance(self.panel.rule, Vote):
            misses = self.probabilities(choice)
            misses[np.arange(len(targets)), targets] -= 1
            return np.asarray(np.einsum("ij,ij->i", misses, misses))
        errors: Floats = np.abs(self.predict(choice) - targets)
        return errors if isinstance(self.panel.rule, Median) else errors**2
