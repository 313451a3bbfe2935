from itertools import permutations

import numpy as np
import pytest

from voisin import Classifier, Index, Regressor
from voisin.rules import Sites, sites


def test_six_equal_rows_share_two_votes_in_any_order():
    for labels in set(permutations([0, 0, 1, 1, 1, 1])):
        model = Classifier(k=2).fit(np.ones((6, 1)), labels)
        assert model.predict_proba([[1]])[0] == pytest.approx([1 / 3, 2 / 3])


def test_the_first_two_of_six_equal_rows_take_the_votes_when_asked_to():
    model = Classifier(k=2, distance_ties="first").fit(np.ones((6, 1)), [0, 0, 1, 1, 1, 1])
    assert model.predict([[1]]).tolist() == [0]


@pytest.mark.parametrize("distant", [0, 3000])
@pytest.mark.parametrize(("rule", "winner"), [("nearest", "pear"), ("smallest", "apple"), ("drop_farthest", "pear")])
def test_a_pear_and_a_farther_apple_have_one_vote_each(distant, rule, winner):
    rows = np.array([1, -2, *range(100, 100 + distant)])[:, None]
    model = Classifier(k=2, weights="uniform", vote_ties=rule).fit(rows, ["pear", "apple"] + ["fig"] * distant)
    assert model.predict([[0]]).tolist() == [winner]


def test_dropping_the_farthest_can_overrule_the_nearest():
    rows, labels = [[1], [2], [3], [4]], ["a", "b", "b", "a"]
    assert Classifier(4, "uniform").fit(rows, labels).predict([[0]]).tolist() == ["a"]
    assert Classifier(4, "uniform", vote_ties="drop_farthest").fit(rows, labels).predict([[0]]).tolist() == ["b"]


def test_a_random_draw_is_fair_among_the_tied_and_fixed_by_the_seed():
    def draws(seed):
        model = Classifier(5, "uniform", vote_ties="random", seed=seed).fit(np.arange(5)[:, None], list("aabcc"))
        return model.predict(np.random.default_rng(0).normal(size=(2000, 1)))

    assert set(draws(0)) == {"a", "c"}
    assert np.mean(draws(0) == "a") == pytest.approx(0.5, abs=0.05)
    assert (draws(0) == draws(0)).all()
    assert np.mean(draws(0) == draws(1)) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("unit", [1, 0.1, 3.7, 1e-200, 1e140])
def test_rounding_in_a_change_of_unit_does_not_break_a_tie(unit):
    model = Regressor(1, "uniform", scale="standard").fit(np.array([[1], [3], [7], [12]]) * unit, [10, 20, 0, 0])
    assert model.predict([[2 * unit]]) == pytest.approx([15])


@pytest.mark.parametrize("local", ["mean", "median"])
def test_a_million_copies_of_eight_rows_are_searched_as_eight(local, monkeypatch):
    asked = []
    query = Index.query
    monkeypatch.setattr(Index, "query", lambda index, rows, k: asked.append(k) or query(index, rows, k))
    rng = np.random.default_rng(0)
    values, targets = rng.integers(8, size=1_000_000), rng.normal(size=1_000_000)
    model = Regressor(5, "uniform", scale=None, local=local).fit(values[:, None], targets)
    expected = getattr(np, local)(targets[(values == 2) | (values == 3)])
    assert model.predict([[2.5]]) == pytest.approx([expected])
    assert max(asked) <= 8


def test_rows_whose_hashes_collide_are_not_merged(monkeypatch):
    monkeypatch.setattr(sites, "fingerprints", lambda rows: np.zeros(len(rows), np.uint64))
    rows = np.array([[1.0], [2.0], [1.0], [3.0]])
    distinct, merged = Sites.merge(rows)
    np.testing.assert_array_equal(distinct[merged.of_row], rows)
    assert merged.sizes.tolist() == [2, 1, 1]
