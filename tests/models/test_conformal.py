import numpy as np
import pytest
from rules import naive_rules as naive
from sklearn.datasets import load_digits
from tables import TEXTBOOK, grid, houses

from voisin import Classifier, Regressor

TRAINING, (QUERIES, PRICES) = houses(2000), houses(4000, seed=1)
LEVELS = [0.7, 0.9, 0.97]


@pytest.mark.parametrize("settings", [{}, {"k": 1, "feature_weights": None}])
def test_intervals_cover_at_their_level(settings):
    model = Regressor(**settings).fit(*TRAINING)
    for level in LEVELS:
        low, high = model.predict_interval(QUERIES, level).T
        assert np.mean((low <= PRICES) & (high >= PRICES)) == pytest.approx(level, abs=0.025)
    if not settings:
        assert (high - low)[QUERIES.area > 150].mean() > 1.15 * (high - low)[QUERIES.area < 70].mean()


@pytest.mark.parametrize("settings", [{}, {"k": 3, "weights": "uniform", "feature_weights": None}])
def test_sets_cover_at_their_level(settings):
    cuts = [150, 250, 350, 500]
    model = Classifier(**settings).fit(TRAINING[0], np.digitize(TRAINING[1], cuts))
    for level in LEVELS:
        covered = model.predict_set(QUERIES, level)[np.arange(len(PRICES)), np.digitize(PRICES, cuts)]
        assert covered.mean() == pytest.approx(level, abs=0.025)


def test_too_few_rows_for_a_level_promise_nothing():
    rows = [[0], [1], [2], [4]]
    assert Regressor().fit(rows, [0, 1, 2, 3]).predict_interval([[1]]).tolist() == [[-np.inf, np.inf]]
    assert Classifier().fit(rows, list("aabb")).predict_set([[1]]).all()
    with pytest.raises(ValueError, match="at least 2 training rows"):
        Regressor().fit([[0]], [1]).novelty([[0]])


@pytest.mark.parametrize("coverage", [0, 1, 90, "0.9", np.nan])
def test_a_level_is_a_share(coverage):
    with pytest.raises(ValueError, match="coverage must lie between 0 and 1"):
        Regressor().fit([[0], [1]], [0, 1]).predict_interval([[1]], coverage)


def test_the_spread_is_the_deviation_of_the_voters():
    (rows, targets), queries = grid(60), grid(10, seed=1)[0] / 2
    model = Regressor(**naive.settings(5, "gaussian", "share")).fit(rows, targets + 1e9)
    for query, spread in zip(queries, model.predict_spread(queries), strict=True):
        _, values, weights = zip(*naive.ballots(rows, targets, query, 5, "gaussian", "share"), strict=True)
        assert spread == pytest.approx(np.sqrt(np.cov(values, aweights=weights, ddof=0)), abs=1e-7)


def test_novelty_ranks_the_mean_distance_among_the_training_rows_own():
    (rows, targets), queries = grid(30), grid(20, seed=1)[0] * 1.5

    def remoteness(points, skip):
        return np.sort(np.linalg.norm(points[:, None] - rows, axis=2))[:, skip : skip + 3].mean(axis=1).round(9)

    expected = (1 + (remoteness(rows, 1) >= remoteness(queries, 0)[:, None]).sum(axis=1)) / 31
    np.testing.assert_allclose(Classifier(k=3, **TEXTBOOK).fit(rows, targets).novelty(queries), expected)


def test_copies_do_not_upset_novelty():
    rows = [[0], [0], [0], [1], [3], [50]]
    p_values = Classifier(k=2).fit(rows, [0, 0, 0, 1, 1, 1]).novelty(rows)
    assert p_values[:3].tolist() == [1, 1, 1]
    assert 0 < p_values[5] < p_values[:5].min()


def test_a_digit_never_seen_is_flagged_and_few_others_are():
    pixels, digits = load_digits(return_X_y=True)
    training, known = np.arange(len(digits)) % 3 > 0, digits != 4
    model = Classifier().fit(pixels[training & known], digits[training & known])
    assert np.mean(model.novelty(pixels[~known]) <= 0.05) > 0.9
    assert np.mean(model.novelty(pixels[known & ~training]) <= 0.05) == pytest.approx(0.05, abs=0.025)


def test_a_stranger_is_seen_in_a_column_that_the_metric_ignores():
    model = Regressor().fit(*houses(500))
    assert np.mean(model.novelty(QUERIES) <= 0.05) == pytest.approx(0.05, abs=0.025)
    assert model.novelty(QUERIES[:50].assign(noise=30)).max() < 0.05
