"""Where a model puts rows, and how it measures between them: an encoder, a metric, and what was learnt on top."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from voisin import metrics
from voisin._core.arrays import Array, Floats, Ints
from voisin.models.examples import Examples
from voisin.models.settings import Settings
from voisin.table import Encoder, Table

if TYPE_CHECKING:
    from voisin.learning import Embedding

# Manhattan distance predicts a little better on mixed tables, since one large gap counts for less. Beyond this many
# numbers, the far faster Euclidean search matters more, unless the weights were learnt for Manhattan.
_MANHATTAN_CELLS = 500_000

# With fewer rows, learnt weights would be mostly noise.
_FEWEST_TO_LEARN = 40

# The metric is learnt from a sample of this many rows, and fewer if they are wide: more change it little.
_SAMPLE_ROWS = 50_000
_SAMPLE_CELLS = 4_000_000
_FEWEST_SAMPLED = 3000

# So many rows outside the sample can stand in for new ones.
_ENOUGH_UNSEEN = 3000

# Numbers placed at a time, which bounds the temporary arrays.
_BATCH_CELLS = 1 << 20


class Placed(NamedTuple):
    """Rows as points, and the trend of a numeric target at each, which is zero unless it was learnt."""

    points: Array
    trend: Floats

    def take(self, rows: Array | slice) -> "Placed":
        return Placed(self.points[rows], self.trend[rows])


@dataclass(frozen=True)
class Space:
    """Its methods take tables of the columns that the encoder uses.

    Attributes
    ----------
    rehearsals
        Some training rows, each lot with an embedding whose axes owe nothing to their targets.
    unseen
        Training rows that the embedding owes nothing at all, if there are enough.
    """

    encoder: Encoder
    metric: Any
    embedding: "Embedding | None" = None
    rehearsals: "Sequence[tuple[Ints, Embedding]]" = ()
    unseen: Ints | None = None

    @classmethod
    def plain(cls, encoder: Encoder, rows: int, settings: Settings) -> Self:
        small = encoder.scale is not None and rows * len(encoder.axis_sources) <= _MANHATTAN_CELLS
        return cls(encoder, _metric(settings, prefer_manhattan=small))

    @classmethod
    def learnt(cls, encoder: Encoder, examples: Examples, settings: Settings, most_features: int) -> Self:
        from voisin.learning import learn_embedding  # SciPy takes a while to import

        count = int(np.clip(_SAMPLE_CELLS // len(encoder.axis_sources), _FEWEST_SAMPLED, _SAMPLE_ROWS))
        drawn, unseen = np.arange(len(examples)), None
        if len(examples) > count + _ENOUGH_UNSEEN:
            drawn, unseen = np.split(examples.sample(count + _ENOUGH_UNSEEN, settings.seed), [count])
        embedding, rehearsals = learn_embedding(
            encoder.features(examples.table.rows(drawn)),
            examples.targets[drawn],
            bend=settings.are_auto("scale"),
            correct=examples.classes is None and settings.are_auto("local"),
            most_features=most_features,
            seed=settings.seed,
            threads=settings.threads,
        )
        metric = _metric(settings, prefer_manhattan=True)
        return cls(encoder, metric, embedding, rehearsals if unseen is None else [(unseen, embedding)], unseen)

    @property
    def unit(self) -> float | None:
        """The distance over which a vote was taught to fall by a factor of e, if it was."""
        return 1.0 if self.embedding and isinstance(metrics.resolve(self.metric), metrics.Manhattan) else None

    def with_embedding(self, embedding: "Embedding") -> Self:
        return replace(self, embedding=embedding)

    def place(self, table: Table) -> Placed:
        if self.embedding is None:
            return Placed(self.encoder.encode(table), np.broadcast_to(0.0, len(table)))
        placed = Placed(np.empty((len(table), np.count_nonzero(self.embedding.kept))), np.empty(len(table)))
        step = max(1, _BATCH_CELLS // len(self.encoder.axis_sources))
        for start in range(0, len(table), step):
            rows = slice(start, start + step)
            placed.points[rows], placed.trend[rows] = self.embedding.place(self.encoder.features(table.rows(rows)))
        return placed

    def effects(self, table: Table) -> Floats:
        """What each column adds to each score of the learnt trend: (rows, columns, scores)."""
        assert self.embedding is not None
        return self._by_column(self.embedding.effects(self.encoder.features(table)), self.encoder.sources)

    def gaps(self, first: Table, second: Table) -> Floats:
        """Each column's term in the distance between each row of `first` and the same row of `second`.

        A term is a gap to the power p under a Minkowski distance, and a squared gap under any other.
        """
        metric = metrics.resolve(self.metric)
        power = metric.p if isinstance(metric, metrics.Minkowski) else 2
        terms = np.abs(self.place(first).points.astype(np.float64) - self.place(second).points)
        if power == np.inf:
            terms *= terms == terms.max(axis=1, keepdims=True)
        else:
            terms = (terms / (terms.max(initial=0) or 1)) ** power
        if self.embedding is None:
            return self._by_column(terms, self.encoder.axis_sources)

        sources = self.embedding.sources(self.encoder.features(first.rows(slice(0))))
        gaps = self._by_column(terms[:, sources >= 0], self.encoder.sources[sources[sources >= 0]])
        # The gap in a score is shared among the columns by how much each moves that score.
        moves = np.abs(self.effects(first) - self.effects(second))[:, :, -1 - sources[sources < 0]]
        gaps += np.einsum("ijs,is->ij", moves, terms[:, sources < 0] / moves.sum(axis=1).clip(1e-300))
        return gaps

    def _by_column(self, parts: Floats, columns: Ints) -> Floats:
        """Add up the second axis of `parts`, by the column that each place on it belongs to."""
        sums = np.zeros((len(parts), len(self.encoder.layout.used), *parts.shape[2:]))
        np.add.at(sums.swapaxes(0, 1), columns, parts.swapaxes(0, 1))
        return sums


def may_learn(examples: Examples, settings: Settings) -> bool:
    """Whether the settings leave the metric to be learnt, and there is something to learn it from."""
    plain_metrics = metrics.Minkowski, metrics.Manhattan, metrics.Euclidean
    return (
        settings.are_auto("feature_weights")
        and settings.scale is not None
        and (settings.are_auto("metric") or type(metrics.resolve(settings.metric)) in plain_metrics)
        and len(examples) >= _FEWEST_TO_LEARN
        and bool(np.ptp(examples.targets))
    )


def _metric(settings: Settings, prefer_manhattan: bool) -> Any:
    if not settings.are_auto("metric"):
        return settings.metric
    return "manhattan" if prefer_manhattan and str(settings.device) == "cpu" else "euclidean"
