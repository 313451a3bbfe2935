import numpy as np
import pandas as pd
import polars as pl
import pytest
from rules import naive_rules as naive
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from tables import houses, xor

from voisin import Classifier, FeatureSelector


@parametrize_with_checks([FeatureSelector()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_backward_selection_keeps_a_pair_that_a_filter_cannot_see():
    rows, labels = xor(600, 8)
    assert FeatureSelector("backward").fit(rows, labels).selected_ == [0, 1]
    assert FeatureSelector("filter", 2).fit(rows, labels).selected_ != [0, 1]
    assert make_pipeline(FeatureSelector("backward"), Classifier(k=5)).fit(rows, labels).score(*xor(300, 8, 1)) > 0.93


def test_each_forward_step_takes_the_least_naive_leave_one_out_error():
    rng = np.random.default_rng(0)
    rows = rng.integers(4, size=(50, 4))
    targets = rows @ [1.0, 0, 3, 2] + rng.random(50)

    def error(columns):
        points = rows[:, columns].tolist()
        guesses = [naive.mean(naive.ballots(points, targets, points[j], 3, "uniform", "share", j)) for j in range(50)]
        return np.mean((guesses - targets) ** 2)

    kept = []
    for column, loss in FeatureSelector("forward", 3, k=3, scale=None).fit(rows, targets).steps_:
        assert column == min(set(range(4)) - set(kept), key=lambda j: error([*kept, j]))
        kept.append(column)
        assert loss == pytest.approx(error(kept))
    assert len(kept) == 3


@pytest.mark.parametrize("strategy", ["forward", "backward", "filter"])
def test_a_raw_table_keeps_its_useful_columns_as_they_were(strategy):
    table, prices = houses(600)
    selector = FeatureSelector(strategy).fit(table, prices)
    assert {"area", "town"} <= set(selector.selected_) <= {"area", "town", "garden", "rooms"}
    pd.testing.assert_frame_equal(selector.transform(table[table.columns[::-1]]), table[selector.selected_])
    assert selector.transform(pl.from_pandas(table)).columns == selector.get_feature_names_out().tolist()


def test_components_are_those_of_the_kept_columns():
    rows = np.random.default_rng(0).normal(size=(100, 4)) * [1, 5, 2, 3]
    found = FeatureSelector("all", components=2, scale=None).fit_transform(rows)
    np.testing.assert_allclose(found, PCA(2).fit_transform(rows))


@pytest.mark.parametrize(
    ("selector", "message"),
    [(FeatureSelector("forwards"), "Did you mean 'forward'"), (FeatureSelector(n_features=4), "more than the 3")],
)
def test_bad_settings_are_refused(selector, message):
    with pytest.raises(ValueError, match=message):
        selector.fit(*xor(30, 3))
