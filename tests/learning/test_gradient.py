import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import softmax

from voisin.learning import descent
from voisin.learning.sample import Sample
from voisin.learning.stretch import Stretch
from voisin.table import Features


@pytest.mark.parametrize("numeric", [True, False])
def test_the_compiled_loss_and_its_gradient_match_a_naive_one(numeric, monkeypatch):
    monkeypatch.setattr(descent, "_LEAST_DEPTH", 50)  # so that this term counts too
    rng = np.random.default_rng(0)
    numbers = np.column_stack([rng.lognormal(size=(400, 2)), rng.integers(5, size=400)])
    targets = numbers[:, 0] + rng.normal(size=400)
    sample = Sample.of(Features(numbers, np.zeros((400, 0), int), []), targets if numeric else (targets > 1) * 1, 0)
    stretch, trend = Stretch(sample.features.numbers, [7], bend=True), rng.normal(size=400)
    view = descent.View(
        np.arange(0, 400, 3), *stretch.locate(np.hstack([sample.features.numbers, rng.random((400, 7))])), trend
    )
    start = np.append(stretch.start, 0.5) + rng.normal(size=len(stretch.start) + 1) / 4

    def distances(parameters):
        points = stretch.apply(parameters, view.pieces, view.offsets)
        return np.abs(points[view.anchors, None] - points).sum(axis=2)

    lists = distances(start).argsort(axis=1)[:, 1 : descent._LIST_LENGTH + 1]

    def naive(parameters):
        near, own = np.take_along_axis(distances(parameters), lists, axis=1), sample.targets[view.anchors]
        weights = softmax(-near, axis=1)
        if numeric:
            moved = sample.targets[lists] + parameters[-1] * (trend[view.anchors, None] - trend[lists])
            misfit = np.log(np.mean(((weights * moved).sum(axis=1) - own) ** 2) + 1e-6) / 2
        else:
            misfit = -np.log((weights * (sample.targets[lists] == own[:, None])).sum(axis=1) + 0.01).mean()
        depth = (near[:, -1] - near[:, 0]).mean()
        return misfit + stretch.penalty(parameters)[0] / len(own) + np.log(50 / depth) ** 2

    value, gradient = descent._Loss(sample, stretch, [view], start, threads=1)(start)
    assert value == pytest.approx(naive(start), rel=1e-4)
    np.testing.assert_allclose(gradient, approx_fprime(start, naive), atol=2e-4, rtol=1e-3)
