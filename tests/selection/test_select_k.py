import numpy as np
import pandas as pd
import pytest
from models.test_textbook import BOOK, WEIGHTS, examples
from rules import naive_rules as naive
from sklearn.model_selection import GroupKFold, PredefinedSplit, cross_val_predict
from tables import TEXTBOOK, grid, houses

from voisin import Classifier, Regressor, select_k
from voisin.index import Index

KS = [1, 2, 3, 4, 7, 12]


@examples("errors")
def test_the_textbook_counts(case):
    args = case["args"]
    rows, labels = (BOOK["datasets"][args["data"]][part] for part in "Xy")
    model = Classifier(distance_ties="first", **TEXTBOOK, **WEIGHTS[args.get("weight", "uniform")])
    cv = PredefinedSplit(np.arange(len(rows)) % args["folds"]) if 0 < args["folds"] < len(rows) else None
    curve = select_k(model, rows, labels, args["ks"], cv=cv)
    errors = curve.errors if args["folds"] else curve.training_errors
    assert errors * len(rows) == pytest.approx(case["expected"]["counts"])


@pytest.mark.parametrize("ties", ["share", "first"])
@pytest.mark.parametrize("jittered", [0, 25, 40], ids=["copies", "some ties", "no ties"])
@pytest.mark.parametrize("vote_ties", ["nearest", "drop_farthest", None])
def test_every_k_and_kernel_against_the_naive_rule(ties, jittered, vote_ties):
    rows, targets = grid(40)
    rows = rows + np.random.default_rng(1).integers(1, 999, (40, 2)) / 1024 * (np.arange(40) < jittered)[:, None]
    settings = naive.settings(1, "uniform", ties)
    model = Classifier(vote_ties=vote_ties, **settings) if vote_ties else Regressor(**settings)
    curve = select_k(model, rows, targets, KS, weights=["uniform", "inverse"])

    def error(k, weights, leave_out):
        cast = [
            naive.ballots(rows.tolist(), targets, rows[j], k, weights, ties, j if leave_out else None)
            for j in range(40)
        ]
        if vote_ties:
            return np.mean([naive.winner(ballots, vote_ties) for ballots in cast] != targets)
        return np.mean(([naive.mean(ballots) for ballots in cast] - targets) ** 2)

    for weights in ("uniform", "inverse"):
        assert curve.errors_by_weights[weights] == pytest.approx([error(k, weights, True) for k in KS])
        assert curve.training_errors_by_weights[weights] == pytest.approx([error(k, weights, False) for k in KS])
    assert curve.errors[KS.index(curve.best_k)] == pytest.approx(np.min([*curve.errors_by_weights.values()]))


def test_leave_one_out_error_follows_from_training_error_and_takes_one_search(monkeypatch):
    """Kanagawa (2024), for rows without ties."""
    searches, query = [], Index.query
    monkeypatch.setattr(Index, "query", lambda *arguments: searches.append(1) or query(*arguments))
    rows = np.random.default_rng(0).normal(size=(200, 3))
    curve = select_k(Regressor(weights="uniform", **TEXTBOOK), rows, rows[:, 0] ** 2)
    ks = curve.ks[:-1]
    np.testing.assert_allclose(curve.errors[:-1], ((ks + 1) / ks) ** 2 * curve.training_errors[1:])
    assert (len(searches), curve.ks.tolist(), curve.optimistic) == (1, list(range(1, 51)), False)


@pytest.mark.parametrize("settings", [{"feature_weights": None}, {"local": "mean"}])
def test_groups_are_held_out_together_and_everything_is_fitted_anew(settings):
    table, prices = houses(150)
    groups, model = np.arange(150) // 10, Regressor(k=4, weights="inverse", **settings)
    expected = cross_val_predict(model, table, prices, groups=groups, cv=GroupKFold(3))
    curve = select_k(model, table, prices, [4, 9], cv=3, groups=groups)
    assert curve.errors[0] == pytest.approx(np.mean((expected - prices) ** 2))


def test_running_totals_carry_the_trend():
    table, prices = houses(200)
    model = Regressor(k=6, weights="uniform")
    expected = np.mean((model.fit(table, prices).predict(table) - prices) ** 2)
    assert select_k(model, table, prices, [2, 6]).training_errors[1] == pytest.approx(expected)


def test_shuffled_targets_score_at_chance_unless_optimism_is_asked_for_and_then_it_is_said():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(500, 15))).assign(shop=rng.integers(150, size=500).astype(str))
    model, labels = Classifier(weights="uniform"), rng.permutation(500) % 2
    honest, quick = (select_k(model, table, labels, [5, 15, 45], relearn=relearn) for relearn in (True, False))
    assert honest.errors == pytest.approx([0.5] * 3, abs=0.06)
    assert quick.errors.min() < 0.46
    assert (honest.optimistic, quick.optimistic) == (False, True)
    assert "optimistic" in str(quick)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"ks": [6]}, "between 1 and 5"),
        ({"ks": [4], "cv": 2}, "between 1 and 3"),
        ({"ks": []}, "ks must"),
        ({"ks": [0]}, "at least 1"),
        ({"weights": "uniform"}, "a list of kernels"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        select_k(Regressor(), np.arange(6)[:, None], np.arange(6), **arguments)
