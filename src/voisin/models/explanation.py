"""Predictions taken apart into training rows, and how that is shown."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, overload

from voisin._core.arrays import Floats, Ints
from voisin.models.display import Sheet, format_cell

Name = str | int

# A printed explanation has room for so many columns, and a printed list for so many explanations.
_SHOWN_COLUMNS = 6
_SHOWN_EXPLANATIONS = 10

_FRAME_COLUMNS = ("query", "part", "row", "distance", "weight", "target", "contribution")


@dataclass(frozen=True, repr=False, eq=False)
class Explanation:
    """One prediction, and the parts that add up to it.

    For a number, `weights @ targets + others_part + sum(corrections.values())` is the prediction. For a class, its
    probability is the sum of the `weights` of its rows and its entry in `others_part`.

    Attributes
    ----------
    prediction
    probabilities : dict or None
        Of each class that has a vote.
    query : dict
        The row that was asked about, by column.
    rows : ndarray
        The positions in the training table of the neighbours shown, heaviest first.
    neighbors : dict
        Their cells by column, in the table's own units, including columns that the model leaves out.
    targets, distances, weights
        Those of each. The weights of all voters sum to 1.
    shares : dict
        For each column, its share of the distance to each neighbour. They sum to 1, unless that distance is zero.
    others, others_weight, others_part
        The number of voters that are not shown, their weight, and what they add: a number, or one for each class.
    corrections : dict
        What is added to the neighbours' mean for the query's differences from them: by column for the trend,
        and under "local slope" for a plane. Under "median" is the step from the mean to the median.
    """

    prediction: Any
    probabilities: dict[Any, float] | None
    query: dict[Name, Any]
    rows: Ints
    neighbors: dict[Name, list[Any]]
    targets: list[Any]
    distances: Floats
    weights: Floats
    shares: dict[Name, Floats]
    others: int
    others_weight: float
    others_part: Any
    corrections: dict[Name, float]

    def to_frame(self, backend: str = "pandas") -> Any:
        """As `Explanations.to_frame`."""
        return Explanations([self]).to_frame(backend)

    def __repr__(self) -> str:
        return self._sheet().text()

    def _repr_html_(self) -> str:
        return self._sheet().html()

    def _sheet(self) -> Sheet:
        title = f"Prediction: {format_cell(self.prediction)}"
        if self.probabilities is not None:
            ranked = sorted(self.probabilities.items(), key=lambda pair: -pair[1])[:_SHOWN_COLUMNS]
            title += f" ({', '.join(f'{format_cell(label)} {share:.0%}' for label, share in ranked)})"
        labels = [name for name in self.neighbors if name not in self.shares][:1]
        columns = sorted(self.shares, key=lambda name: -self.shares[name] @ self.weights)[:_SHOWN_COLUMNS]
        lines = [["query", *[""] * (3 + len(labels)), *(format_cell(self.query[name]) for name in columns)]]
        for at, row in enumerate(self.rows):
            lines.append([str(row), f"{self.weights[at]:.1%}", f"{self.distances[at]:.3g}"])
            lines[-1] += [format_cell(self.targets[at]), *(format_cell(self.neighbors[name][at]) for name in labels)]
            lines[-1] += [f"{format_cell(self.neighbors[name][at])} ({self.shares[name][at]:.0%})" for name in columns]
        header = ["row", "weight", "distance", "target", *map(format_cell, labels + columns)]
        return Sheet(title, header, lines, list(self._notes()))

    def _notes(self) -> Iterator[str]:
        hidden = len(self.shares) - _SHOWN_COLUMNS
        yield "In brackets, each column's share of the distance" + (
            f"; {hidden:,} more have the rest." * (hidden > 0) or "."
        )
        if self.others:
            yield f"{self.others:,} more row{'s weigh' if self.others > 1 else ' weighs'} {self.others_weight:.1%}."
        if self.corrections:
            ranked = sorted(self.corrections.items(), key=lambda pair: -abs(pair[1]))
            steps = [f"{step:+.4g} for {format_cell(name)}" for name, step in ranked[:_SHOWN_COLUMNS]]
            if rest := ranked[_SHOWN_COLUMNS:]:
                steps.append(f"{sum(step for _, step in rest):+.4g} for the rest")
            mean = self.prediction - sum(self.corrections.values())
            yield f"The rows average {format_cell(mean)}, corrected by {', '.join(steps)}."

    def _parts(self) -> Iterator[dict[str, Any]]:
        """The lines of the dataframe."""
        numeric = self.probabilities is None
        for at, (weight, target) in enumerate(zip(self.weights.tolist(), self.targets, strict=True)):
            yield {
                "part": "neighbor",
                "row": int(self.rows[at]),
                "distance": float(self.distances[at]),
                "weight": weight,
                "target": target,
                "contribution": weight * target if numeric else weight,
                **{
                    f"{name} (column)" if name in _FRAME_COLUMNS else str(name): cells[at]
                    for name, cells in self.neighbors.items()
                },
                **{f"share of {name}": float(shares[at]) for name, shares in self.shares.items()},
            }
        if not numeric:
            for label, weight in self.others_part.items():
                yield {"part": "others", "weight": weight, "target": label, "contribution": weight}
        elif self.others:
            yield {"part": "others", "weight": self.others_weight, "contribution": self.others_part}
        for name, step in self.corrections.items():
            yield {"part": f"correction for {name}", "contribution": step}


class Explanations(Sequence[Explanation]):
    """An `Explanation` for each row that was asked about."""

    def __init__(self, explanations: Sequence[Explanation]) -> None:
        self._explanations = explanations

    def __len__(self) -> int:
        return len(self._explanations)

    @overload
    def __getitem__(self, position: int) -> Explanation: ...
    @overload
    def __getitem__(self, position: slice) -> "Explanations": ...
    def __getitem__(self, position: int | slice) -> "Explanation | Explanations":
        return (
            Explanations(self._explanations[position]) if isinstance(position, slice) else self._explanations[position]
        )

    def to_frame(self, backend: str = "pandas") -> Any:
        """A "pandas", "polars" or "pyarrow" table with lines for each neighbour, the others, and each correction.

        For each `query`, `contribution` sums to the prediction, or for each `target` class to its probability.
        """
        import narwhals as nw

        lines = [{"query": number, **part} for number, found in enumerate(self) for part in found._parts()]
        names = dict.fromkeys([*_FRAME_COLUMNS, *(name for line in lines for name in line)])
        columns = {name: [line.get(name) for line in lines] for name in names}
        return nw.from_dict(columns, backend=backend).to_native()  # type: ignore[arg-type]

    def __repr__(self) -> str:
        return "\n\n".join([*map(repr, self[:_SHOWN_EXPLANATIONS]), *self._rest()])

    def _repr_html_(self) -> str:
        return "\n".join([*(found._repr_html_() for found in self[:_SHOWN_EXPLANATIONS]), *self._rest()])

    def _rest(self) -> list[str]:
        return [f"... and {len(self) - _SHOWN_EXPLANATIONS:,} more."] if len(self) > _SHOWN_EXPLANATIONS else []
