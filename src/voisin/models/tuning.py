"""The choice of k, of the kernel and of a regression's corrections, from one leave-one-out search.

The voters for the largest k contain those for every smaller one, so each candidate costs only a recount.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from numbers import Real

import numpy as np

from voisin._core.arrays import Array, Ints
from voisin._core.checks import choose, whole_number
from voisin.models.examples import Examples
from voisin.models.panel import Choice, Hearing, Panel
from voisin.models.settings import Settings, Weights
from voisin.models.space import Space
from voisin.rules import KERNELS, KERNELS_BY_BANDWIDTH, ROUNDING, Voters

# Error changes slowly with k once it is large, and seldom falls beyond 100.
_KS = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20, 25, 32, 45, 64, 100)

# Kernels are compared at these values of k, and only the best is tried at the others.
_COARSE_KS = (1, 5, 15, 64)

# When the kernel is chosen too, a smaller k may lose this share of the loss: it is quicker, and easier to explain.
_BREVITY = 0.001

# A learnt metric was taught with exponential weights on many rows. Any other choice must beat those by the loss of
# this many rows, since among so many candidates one often wins by luck on a small table.
_TAUGHT_K = 15
_HANDICAP_ROWS = 10

# Bandwidths to try, as multiples of a learnt metric's unit, or else of the typical distance to the tenth neighbour.
_UNIT_BANDWIDTHS = (2.0, 1.4, 1.0, 0.7, 0.5)
_BANDWIDTHS = {"gaussian": (1.0, 0.7, 0.5, 0.35, 0.25, 0.18), "exponential": (1.0, 0.5, 0.25, 0.12, 0.06)}
_BANDWIDTH_NEIGHBOUR = 10

# A plane needs more voters, and a wider kernel, than a mean. It slows prediction, so it must lower the loss by this.
_PLANE_K = 64
_PLANE_WIDENING = 1.5
_PLANE_GAIN = 0.02

# Ridges to try, as multiples of the square of the same distance as for bandwidths.
_RIDGES = {"auto": (1.0, 0.2, 0.04), "linear": (1.0, 0.1, 0.01, 1e-3, 1e-5, 1e-9)}

# Rows that are left out in turn. Candidates are compared on the same rows, so a sample ranks them well.
_ANCHORS = 3000

# Fewer rows are left out when they would have more voters, or classes, than this between them.
_ANCHOR_CELLS = 1_000_000
_FEWEST_ANCHORS = 100

Trial = tuple[Panel, Ints]


class Candidates:
    """The choices that the settings leave open for these examples."""

    def __init__(self, settings: Settings, examples: Examples) -> None:
        self._settings, self._examples = settings, examples
        if settings.are_auto("k"):
            self._ks = [k for k in _KS if k < len(examples)] or [1]
        else:
            self._ks = [whole_number("k", settings.k)]
            if self._ks[0] > len(examples):
                raise ValueError(f"k={settings.k} is more than the number of training rows (n_samples={len(examples)})")
        self._weights: Weights = settings.weights
        if not callable(self._weights):
            choose("weights", self._weights, dict.fromkeys(["auto", *KERNELS, *KERNELS_BY_BANDWIDTH]))
        self._bandwidth = None if settings.are_auto("bandwidth") else _positive("bandwidth", settings.bandwidth)
        if self._bandwidth is not None:
            self._weights = "gaussian" if self._weights == "auto" else self._weights
            if callable(self._weights) or self._weights in KERNELS:
                raise ValueError(f"bandwidth={self._bandwidth} needs weights='gaussian' or 'exponential'")

    def best(self, panel: Panel, trials: Iterable[Trial] | None = None) -> Choice:
        """The candidate of least leave-one-out loss; among equals, the smallest k and the simplest kernel.

        The rows that are left out are those of `trials`, or else those that the panel's space rehearses on.
        """
        kernels = self._kernels(panel, 1.0)
        if len(self._examples) == 1 or (len(kernels) == len(self._ks) == 1 and panel.plane_axes is None):
            return kernels[0]
        most = min(self._ks[-1], len(self._examples) - 1)
        rehearsal = _Rehearsal(trials or self._trials(panel, most), most)
        choice = self._choose(panel, rehearsal)
        # Copies agreed in training, so a query that is one should follow suit, unless unlike rows coincide as well.
        matching = choice._replace(matches_first=True)
        if self._examples.repeated and rehearsal.judge(matching)[0] <= rehearsal.judge(choice)[0] * (1 + ROUNDING):
            return matching
        return choice

    def _choose(self, panel: Panel, rehearsal: "_Rehearsal") -> Choice:
        typical = rehearsal.typical_distance()
        kernels, unit = self._kernels(panel, typical), panel.space.unit or typical

        if self._settings.local == "linear":
            ridges = [ridge * unit**2 for ridge in _RIDGES["linear"]]
            # Planes are dear, so only a few values of k are tried, and every third kernel.
            ks = [k for k in self._ks if k in (*_COARSE_KS[1:], self._ks[-1])]
            shapes = [kernel._replace(k=k) for k in ks for kernel in kernels[::3]]
            return _least(found for shape in shapes for found in rehearsal.judge_planes(shape, ridges))[1]

        coarse = [k for k in self._ks if k in _COARSE_KS or (k == self._ks[-1] < _COARSE_KS[-1])] or self._ks
        if len(kernels) > 1:
            kernels = [_least(rehearsal.judge(kernel._replace(k=k)) for k in coarse for kernel in kernels)[1]]
        slack = _BREVITY if self._settings.are_auto("weights") else ROUNDING
        loss, choice = _least((rehearsal.judge(kernels[0]._replace(k=k)) for k in self._ks), slack)
        if panel.plane_axes is None:
            return choice

        wide = choice._replace(k=max(k for k in self._ks if k <= _PLANE_K or k == self._ks[0]))
        if self._settings.are_auto("weights", "bandwidth") and panel.space.unit:
            wide = wide._replace(weights="exponential", bandwidth=_PLANE_WIDENING * unit)
        tilted = rehearsal.judge_planes(wide, [ridge * unit**2 for ridge in _RIDGES["auto"]])
        return _least([(loss * (1 - _PLANE_GAIN), choice), *tilted])[1]

    def _kernels(self, panel: Panel, typical_distance: float) -> list[Choice]:
        """Each kernel, at each bandwidth, that may be chosen."""
        unit, names = panel.space.unit, automatic_kernels(panel.space) if self._weights == "auto" else [self._weights]

        def bandwidths(name: Weights) -> Sequence[float | None]:
            if callable(name) or name in KERNELS or self._bandwidth:
                return [self._bandwidth]
            if unit and name == "exponential":
                return [unit * factor for factor in _UNIT_BANDWIDTHS]
            return [typical_distance * factor for factor in _BANDWIDTHS[name]]

        return [Choice(self._ks[0], name, h) for name in names for h in bandwidths(name)]

    def _trials(self, panel: Panel, k: int) -> Iterator[Trial]:
        count = int(np.clip(_ANCHOR_CELLS // max(k, panel.rule.width), _FEWEST_ANCHORS, _ANCHORS))
        space = panel.space
        if space.embedding is None:
            yield panel, self._examples.sample(count, self._settings.seed)
        for rows, embedding in space.rehearsals:
            same = embedding is space.embedding
            understudy = panel if same else Panel(space.with_embedding(embedding), self._examples, self._settings)
            yield understudy, rows[: -(-count // len(space.rehearsals))]


class _Rehearsal:
    """Training rows, each heard without its own vote."""

    def __init__(self, trials: Iterable[Trial], most: int) -> None:
        self._most, self._hearings, heard, cells = most, [], [], 0
        for rows, hearing in (block for panel, lot in trials for block in panel.hear_own(lot, most)):
            self._hearings.append(hearing)
            heard.append(rows)
            cells += hearing.voters.sites.size
            if cells > 4 * _ANCHOR_CELLS:  # mass ties
                break
        self._panel = self._hearings[0].panel
        examples, rows = self._panel.examples, np.concatenate(heard)
        self._targets, self._all_targets = [examples.targets[block] for block in heard], examples.targets[rows]
        self._masses = np.ones(len(rows)) if examples.masses is None else examples.masses[rows]
        self._nearest = cache(lambda k: [hearing.nearest(min(k, most)) for hearing in self._hearings])

    def typical_distance(self) -> float:
        k = min(self._most, _BANDWIDTH_NEIGHBOUR)
        distances = np.concatenate([hearing.voters.reach(k) for hearing in self._hearings])
        return float(np.median(distances[distances > 0])) if distances.any() else 1.0

    def judge(self, choice: Choice) -> tuple[float, Choice]:
        """The loss, and the choice completed with the best weight for the trend."""
        hearings = self._nearest(choice.k)
        if self._panel.trend is not None:
            return self._correct(choice, hearings, [hearing.weighted(choice) for hearing in hearings])
        losses = [hearing.losses(choice, targets) for hearing, targets in zip(hearings, self._targets, strict=True)]
        return self._sum(np.concatenate(losses)) * self._handicap(choice), choice

    def judge_planes(self, choice: Choice, ridges: Sequence[float]) -> Iterator[tuple[float, Choice]]:
        hearings = self._nearest(choice.k)
        planes = [hearing.planes(choice) for hearing in hearings]
        for ridge in ridges:
            yield self._correct(choice._replace(ridge=ridge), hearings, [plane.tilted(ridge) for plane in planes])

    def _correct(self, choice: Choice, hearings: list[Hearing], voters: list[Voters]) -> tuple[float, Choice]:
        pairs = list(zip(hearings, voters, strict=True))
        errors = self._all_targets - np.concatenate([hearing.panel.rule.predict(found) for hearing, found in pairs])
        gaps = np.concatenate([hearing.trend_gaps(found) for hearing, found in pairs])
        weight = float(np.clip(self._sum(errors * gaps) / (self._sum(gaps**2) or 1), 0, 1))
        return self._sum((errors - weight * gaps) ** 2) * self._handicap(choice), choice._replace(trend_weight=weight)

    def _handicap(self, choice: Choice) -> float:
        as_taught = choice.weights == "exponential" and choice.k >= _TAUGHT_K
        return 1 + _HANDICAP_ROWS / len(self._masses) if self._panel.space.unit and not as_taught else 1

    def _sum(self, by_row: Array) -> float:
        return float(np.einsum("i,i->", by_row, self._masses))


def automatic_kernels(space: Space) -> list[Weights]:
    """Those that "auto" tries, simplest first. A learnt metric was made for the exponential one."""
    return ["uniform", "inverse", "inverse_square", "exponential" if space.unit else "gaussian"]


def _least(judged: Iterable[tuple[float, Choice]], slack: float = ROUNDING) -> tuple[float, Choice]:
    """The first whose loss is within `slack` of the least."""
    found = list(judged)
    losses = np.array([loss for loss, _ in found])
    return found[np.argmax(losses <= losses.min() * (1 + slack))]


def _positive(parameter: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < np.inf:
        raise ValueError(f"{parameter} must be 'auto' or a positive number, got {value!r}")
    return float(value)
