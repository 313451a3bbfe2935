"""A model's parameters, as its parts receive them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from voisin import metrics
from voisin._core.arrays import Floats
from voisin._core.checks import choose, whole_number
from voisin.models.examples import Examples
from voisin.rules import TIE_BREAKS
from voisin.table import Encoder, FeatureWeights, Table

Weights = str | Callable[[Floats], Any]

_SCALABLE = metrics.Minkowski, metrics.Cosine, metrics.Correlation


@dataclass(frozen=True)
class Settings:
    """`Classifier` and `Regressor` describe each setting. Those checked here fail before any work is done."""

    k: int | str = "auto"
    weights: Weights = "auto"
    metric: Any = "auto"
    scale: str | None = "auto"
    feature_weights: FeatureWeights = "auto"
    distance_ties: str = "share"
    vote_ties: str = "nearest"
    local: str = "auto"
    bandwidth: float | str = "auto"
    threads: int | None = None
    seed: int = 0
    device: str = "cpu"

    def __post_init__(self) -> None:
        choose("distance_ties", self.distance_ties, dict.fromkeys(["share", "first"]))
        choose("vote_ties", self.vote_ties, TIE_BREAKS)
        choose("local", self.local, dict.fromkeys(["auto", "mean", "median", "linear"]))
        whole_number("seed", self.seed, least=0)
        if not self.are_auto("metric"):
            metric = metrics.resolve(self.metric)
            if metric.least_distance < 0:
                raise ValueError(f"metric {self.metric!r} can be negative, so it cannot weigh votes; try 'cosine'")
            if isinstance(metric, metrics.Precomputed):
                raise ValueError("a model takes a table, not metric='precomputed'; voisin.neighbors takes distances")

    def prepare(self, examples: Examples) -> Examples:
        """A stated k or kernel counts every row. Left to choose both, a model must not be misled by copies."""
        unused = examples.table.identifying if self.are_auto("feature_weights") else ()
        return examples.without_copies(unused) if self.are_auto("k", "weights") else examples

    def encoder(self, table: Table, keep_unit: bool = True) -> Encoder:
        """Scaling is automatic only for a metric that compares like with like: not for degrees, bits or counts."""
        scalable = self.are_auto("metric") or isinstance(metrics.resolve(self.metric), _SCALABLE)
        scale = None if self.are_auto("scale") and not scalable else self.scale
        return Encoder(table, scale, self.feature_weights, keep_unit)

    def are_auto(self, *names: str) -> bool:
        return all(isinstance(value := getattr(self, name), str) and value == "auto" for name in names)
