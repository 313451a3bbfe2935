import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from rules import naive_rules as naive
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from voisin import Classifier, Index, Regressor
from voisin.models import panel


@parametrize_with_checks([Classifier(), Regressor()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.fixture
def shop():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "age": rng.integers(18, 30, 400),
            "spent": rng.lognormal(size=400).round(1),
            "town": rng.choice(list("abc"), 400),
        }
    )
    score = table.age / 6 + np.log1p(table.spent) + (table.town == "b") + rng.normal(size=400) / 3
    table.loc[::17, "spent"] = np.nan
    return table, np.where(score > 5, "yes", "no")


def test_row_order_column_order_units_and_library_do_not_matter(shop):
    table, labels = shop
    order = np.random.default_rng(1).permutation(300)
    other = table.assign(age=table.age * 12 + 5)[["town", "spent", "age"]]
    first = Classifier().fit(table[:300], labels[:300])
    second = Classifier().fit(pl.from_pandas(other.iloc[order]), pl.Series(labels[order]))
    np.testing.assert_allclose(first.predict_proba(table[300:]), second.predict_proba(other[300:]), atol=1e-9)
    assert first.score(table[300:], labels[300:]) > 0.8


def test_a_pickled_model_predicts_the_same_in_batches_of_any_size(shop, monkeypatch):
    table, labels = shop
    expected = Classifier().fit(table, labels).predict_proba(table)
    monkeypatch.setattr(panel, "_BATCH_CELLS", 100)
    model = pickle.loads(pickle.dumps(Classifier().fit(table, labels)))
    np.testing.assert_allclose(model.predict_proba(table), expected)
    assert model.predict(table[:0]).shape == (0,)


@pytest.mark.parametrize("ties", ["share", "first"])
@pytest.mark.parametrize("seed", range(4))
def test_auto_takes_the_smallest_k_of_least_leave_one_out_error(ties, seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(4, size=(11, 2)).tolist()
    targets = np.sum(rows, axis=1) + rng.integers(4, size=11)

    def error(k):
        guesses = [naive.mean(naive.ballots(rows, targets, rows[j], k, "uniform", ties, j)) for j in range(11)]
        return round(np.square(guesses - targets).sum(), 9)

    model = Regressor(**naive.settings("auto", "uniform", ties)).fit(rows, targets)
    assert model.k_ == min(range(1, 11), key=error)


def test_auto_listens_to_few_rows_when_labels_are_clean_and_many_when_they_are_noise():
    rng = np.random.default_rng(0)
    rows = np.vstack([rng.normal(size=(2500, 2)), rng.normal(50, size=(2500, 2))])
    clean = Classifier().fit(rows, rows[:, 0] > 25)
    assert (clean.k_, clean.weights_) == (1, "uniform")
    assert Classifier().fit(rows, rng.integers(2, size=5000)).k_ >= 45


@pytest.mark.parametrize("load", [load_breast_cancer, load_digits, load_wine])
def test_the_defaults_are_about_as_accurate_as_scaled_scikit_learn_or_better(load):
    rows, labels = load(return_X_y=True)
    peer = make_pipeline(StandardScaler(), KNeighborsClassifier())
    assert cross_val_score(Classifier(), rows, labels).mean() > cross_val_score(peer, rows, labels).mean() - 0.01


@pytest.mark.parametrize("metric", ["haversine", "jaccard", "mahalanobis"])
def test_a_metric_with_units_of_its_own_gets_the_columns_unscaled(metric):
    rows, query = np.array([[0, 177], [0, -179.5], [40, 0], [0, 177], [-5, 20]]), [[0, 179.5]]
    found = Regressor(k=5, weights="uniform", metric=metric).fit(rows, range(5)).explain(query)[0]
    np.testing.assert_allclose(found.distances, Index(rows, metric).query(query, 5)[0][0])


def test_one_row_is_enough():
    assert Regressor().fit([[1, "a"]], [7]).predict([[5, "a"]]).tolist() == [7]


@pytest.mark.parametrize(
    "labels", [["b", "a"], [True, False], [7, 3], pd.Categorical(["b", "a"]), np.array([7, 3], dtype=object)]
)
def test_labels_come_back_as_they_were_given(labels):
    model = Classifier(k=1).fit([[0], [1]], labels)
    assert model.predict([[0], [1]]).tolist() == list(labels)
    assert model.classes_.tolist() == sorted(labels)


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (Classifier(k=4), [0, 1, 0], "k=4 is more than the number of training rows"),
        (Classifier(k=0), [0, 1, 0], "k must be at least 1"),
        (Classifier(weights="invers"), [0, 1, 0], "Did you mean 'inverse'"),
        (Classifier(scale="min-max"), [0, 1, 0], "Did you mean 'minmax'"),
        (Classifier(metric="manhatan"), [0, 1, 0], "manhattan"),
        (Classifier(metric="inner_product"), [0, 1, 0], "can be negative"),
        (Classifier(metric="precomputed"), [0, 1, 0], "voisin.neighbors takes distances"),
        (Classifier(distance_ties="last"), [0, 1, 0], "distance_ties"),
        (Classifier(vote_ties="last"), [0, 1, 0], "vote_ties"),
        (Classifier(bandwidth=0), [0, 1, 0], "bandwidth must be"),
        (Classifier(weights="uniform", bandwidth=1), [0, 1, 0], "needs weights='gaussian'"),
        (Classifier(), [0, 1], "3 rows but y has 2"),
        (Classifier(), ["a", np.nan, "b"], "missing .* row 1"),
        (Classifier(), pd.array(["a", "b", None]), "missing .* row 2"),
        (Classifier(), ["a", 1, "b"], "mixes text and numbers"),
        (Classifier(), [0, 1, 0.5], "0.5 in row 2; use Regressor"),
        (Regressor(), [0, None, 1], "missing .* row 1"),
        (Regressor(), [0, 1, np.inf], "inf in row 2"),
        (Regressor(), [0, "high", 1], "'high' in row 1"),
        (Regressor(local="mode"), [0, 1, 0], "local"),
    ],
)
def test_a_bad_fit_names_the_cause(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit([[1], [2], [3]], y)


def test_a_row_without_a_direction_is_named_even_among_copies():
    rows, labels = [[1, 1]] * 5 + [[0, 0]], [0, 1] * 3
    model = Classifier(metric="cosine", scale=None)
    with pytest.raises(ValueError, match=r"row 5, .* is all zeros"):
        model.fit(rows, labels)
    with pytest.raises(ValueError, match=r"row 5, .* is all zeros"):
        model.fit(rows[:5], labels[:5]).predict(rows)


def test_a_failed_fit_leaves_the_model_as_it_was():
    model = Classifier(k=2).fit([[0], [1], [9]], ["a", "a", "b"])
    with pytest.raises(ValueError, match="k=2"):
        model.fit([[0, 0]], ["z"])
    assert model.predict([[0]]).tolist() == ["a"]
    assert model.n_features_in_ == 1
