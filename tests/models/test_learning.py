"""What the learnt metric finds, what it must not find, and what it must not depend on."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from tables import TEXTBOOK, houses, xor

from voisin import Classifier, Regressor
from voisin.models import predictor, space


def rmse(model, table, targets):
    return np.sqrt(np.mean((model.predict(table) - targets) ** 2))


def test_learning_beats_equal_weights_and_finds_the_useless_column():
    training, test = houses(800), houses(500, seed=1)
    learnt = Regressor().fit(*training)
    assert rmse(learnt, *test) < 0.6 * rmse(Regressor(feature_weights=None).fit(*training), *test)
    shares = dict(zip(learnt.feature_names_in_, learnt.feature_importances_, strict=True))
    assert shares["noise"] < 0.06 < 0.2 < min(shares["area"], shares["town"])
    assert sum(shares.values()) == pytest.approx(1)


@pytest.mark.parametrize("columns", [20, 80])
def test_an_interacting_pair_is_found_among_useless_columns(columns):
    model = Classifier().fit(*xor(1500, columns))
    assert model.score(*xor(500, columns, seed=1)) > 0.95
    assert model.feature_importances_[:2].sum() > 0.8


def test_pixels_keep_their_unit_and_the_euclidean_search():
    pixels, digits = load_digits(return_X_y=True)
    model = Classifier().fit(pixels, digits)
    assert model.metric_ == "euclidean"
    found = model.explain(pixels[:1] + 1)[0]
    np.testing.assert_allclose(found.distances, np.linalg.norm(pixels[found.rows] - pixels[0] - 1, axis=1))


def test_screening_keeps_an_interacting_pair_and_a_category(monkeypatch):
    monkeypatch.setattr(predictor, "_MOST_FEATURES", 6)
    rows, labels = xor(2000, 24)
    table = pd.DataFrame(rows).assign(kind=np.random.default_rng(1).choice(["a", "b", "c"], 2000))
    labels |= table.kind == "c"
    model = Classifier().fit(table[:1500], labels[:1500])
    assert model.score(table[1500:], labels[1500:]) > 0.95
    assert np.count_nonzero(model.feature_importances_) <= 6


def test_a_table_longer_than_the_sample_is_tuned_and_calibrated_on_the_other_rows(monkeypatch):
    for name, value in [("_SAMPLE_ROWS", 500), ("_FEWEST_SAMPLED", 500), ("_ENOUGH_UNSEEN", 1000)]:
        monkeypatch.setattr(space, name, value)
    model, (table, prices) = Regressor().fit(*houses(2000)), houses(1500, seed=1)
    low, high = model.predict_interval(table).T
    assert model.score(table, prices) > 0.95
    assert np.mean((low <= prices) & (prices <= high)) == pytest.approx(0.9, abs=0.03)


def test_a_category_of_many_levels_gets_positions():
    rng = np.random.default_rng(0)
    shops, effects = rng.integers(300, size=4000), rng.normal(size=300)
    table = pd.DataFrame({"shop": [f"s{shop}" for shop in shops], "x": rng.normal(size=4000)})
    targets = effects[shops] + table.x + rng.normal(size=4000) / 2
    assert rmse(Regressor().fit(table[:3500], targets[:3500]), table[3500:], targets[3500:]) < 0.62


@pytest.mark.parametrize("seed", range(3))
def test_rare_categories_do_not_leak_shuffled_targets_into_the_choice_of_k(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({name: rng.integers(200, size=600).astype(str) for name in "abc"}).assign(x=rng.random(600))
    model = Classifier().fit(table, rng.integers(2, size=600))
    assert model.k_ >= 25
    assert model.predict_set(table.assign(x=rng.random(600))).sum(axis=1).mean() > 1.3


def test_screening_many_columns_does_not_leak_shuffled_targets_into_the_choice_of_k():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(150, 500)) * rng.lognormal(size=500)
    assert Classifier().fit(rows, rng.integers(2, size=150)).k_ >= 15


@pytest.mark.parametrize("classify", [True, False])
def test_row_order_column_order_units_class_names_and_threads_have_no_say(classify):
    (table, prices), (queries, _) = houses(500), houses(100, seed=1)
    order = np.random.default_rng(0).permutation(500)

    def rewritten(frame):
        return frame.assign(area=frame.area * 10.76, noise=frame.noise * 1.8 + 32)[frame.columns[::-1]]

    if classify:
        grades = np.digitize(prices, [200, 400])
        expected = Classifier().fit(table, grades).predict_proba(queries)
        found = Classifier(threads=1).fit(rewritten(table).iloc[order], np.array(["z", "a", "m"])[grades][order])
        np.testing.assert_allclose(found.predict_proba(rewritten(queries))[:, [2, 0, 1]], expected, atol=1e-9)
    else:
        expected = Regressor().fit(table, prices).predict(queries)
        found = Regressor(threads=1).fit(rewritten(table).iloc[order], prices[order] * 1000 + 7)
        np.testing.assert_allclose(found.predict(rewritten(queries)), expected * 1000 + 7, rtol=1e-9)


def test_a_training_row_is_its_own_nearest():
    table, prices = houses(300)
    np.testing.assert_allclose(Regressor(k=1).fit(table, prices).predict(table), prices)


@pytest.mark.parametrize("settings", [{"metric": "euclidean"}, {"scale": "minmax"}, {"local": "median"}, {"k": 7}])
def test_the_metric_is_learnt_beside_a_stated_setting(settings):
    training, test = houses(400), houses(300, seed=1)
    plain = Regressor(feature_weights=None, **settings).fit(*training)
    assert rmse(Regressor(**settings).fit(*training), *test) < 0.8 * rmse(plain, *test)


def test_a_stated_mean_is_not_corrected():
    table, prices = houses(300)
    found = Regressor(k=3, weights="uniform", local="mean").fit(table, prices).explain(houses(1, seed=1)[0])[0]
    assert found.prediction == pytest.approx(prices[found.rows].mean())


def test_a_local_plane_is_exact_on_a_plane_even_beyond_the_rows():
    rows = np.random.default_rng(0).integers(6, size=(200, 2))
    model = Regressor(local="linear", **TEXTBOOK).fit(rows, rows @ [3.0, -2.0] + 1)
    assert model.predict([[2.5, 0.25], [7, -1]]) == pytest.approx([8, 24], abs=1e-5)


@pytest.mark.parametrize(
    "column", [0, np.tile([0, 0, np.nan, np.nan], 150), np.arange(600)], ids=["plain", "gaps", "row numbers"]
)
def test_records_entered_twice_do_not_bring_k_down_to_one(column):
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(300, 3)).repeat(2, axis=0), rng.integers(2, size=300).repeat(2)
    table = pd.DataFrame(rows).assign(more=column)
    model = Classifier().fit(table, labels)
    assert model.k_ >= 15
    assert model.score(table, labels) == 1
    assert model.predict_set(table.iloc[:, :3].add(1).assign(more=0)).mean() > 0.8


@pytest.mark.parametrize(
    "table",
    [np.zeros((60, 2)), np.full((60, 1), np.nan), np.arange(60.0)[:, None] * 1e140, [["a"], ["b"], ["c"]] * 20],
    ids=["constant", "empty", "huge", "one category"],
)
@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_degenerate_tables_give_finite_answers(table, scale):
    targets = np.random.default_rng(0).random(60) * scale
    model = Regressor().fit(table, targets)
    assert np.abs(model.predict(table) / scale - 0.5).max() < 1
    assert np.isfinite(model.predict_interval(table)).all()
    assert np.isfinite(Classifier().fit(table, np.arange(60) % 7).predict_proba(table)).all()


@pytest.mark.parametrize("columns", [3, 40])
def test_the_shortest_table_that_is_learnt_from_can_spare_a_fold(columns):
    table, labels = xor(40, columns)
    assert Classifier().fit(table, labels).predict_set(table, 0.97)[np.arange(40), labels.astype(int)].all()
