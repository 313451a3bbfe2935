import numpy as np
import pytest
from rules import naive_rules as naive
from tables import TEXTBOOK, grid

from voisin import Classifier, Regressor, select_k


def ballots(rows, targets, masses, query, k, ties, without=None):
    found = naive.ballots(rows.tolist(), range(len(rows)), list(query), k, "inverse_one_plus", ties, without)
    return [(rank, targets[row], weight * masses[row]) for rank, row, weight in found]


@pytest.mark.parametrize("ties", ["share", "first"])
@pytest.mark.parametrize("k", [1, 4, 9])
def test_a_rows_weight_multiplies_its_vote(ties, k):
    (rows, targets), queries = grid(40), grid(20, seed=1)[0] / 2
    masses, settings = np.random.default_rng(2).integers(1, 9, 40) / 4, naive.settings(k, "inverse_one_plus", ties)
    cast = [ballots(rows, targets, masses, query, k, ties) for query in queries]
    left_out = [ballots(rows, targets, masses, row, k, ties, j) for j, row in enumerate(rows)]
    for local, average in [("mean", naive.mean), ("median", naive.median)]:
        model = Regressor(local=local, **settings)
        np.testing.assert_allclose(model.fit(rows, targets, masses).predict(queries), list(map(average, cast)))
        error = np.average((list(map(average, left_out)) - targets) ** 2, weights=masses)
        assert select_k(model, rows, targets, [k], sample_weight=masses).errors == pytest.approx([error])
    shares = Classifier(**settings).fit(rows, targets, masses).predict_proba(queries)
    np.testing.assert_allclose(shares, [naive.shares(found, np.unique(targets)) for found in cast])


def test_a_row_of_no_weight_takes_no_voters_place_and_its_class_keeps_its_column():
    model = Classifier(k=1).fit([[0], [1], [5]], ["z", "a", "b"], sample_weight=[0, 1, 1])
    assert model.predict_proba([[0]]).tolist() == [[1, 0, 0]]
    assert model.explain([[0]])[0].rows.tolist() == [1]


@pytest.mark.parametrize(("given", "share"), [("balanced", 0.5), ({"rare": 6}, 2 / 3), (None, 0.25)])
def test_class_weights(given, share):
    model = Classifier(k=4, weights="uniform", class_weight=given, **TEXTBOOK)
    assert model.fit([[0], [1], [2], [3]], ["common"] * 3 + ["rare"]).predict_proba([[0]])[0, 1] == pytest.approx(share)


@pytest.mark.parametrize(
    ("class_weight", "sample_weight", "message"),
    [
        (None, [1, -1], "-1.0 in row 1"),
        (None, [np.nan, 1], "nan in row 0"),
        (None, [1], "each of 2 rows"),
        ("equal", None, "class_weight must be"),
        ({"c": 2}, None, "names 'c'"),
        ({"a": -2}, None, "-2 for 'a'"),
        ({"a": 0}, [1, 0], "weight of zero"),
    ],
)
def test_bad_weights_are_refused(class_weight, sample_weight, message):
    with pytest.raises(ValueError, match=message):
        Classifier(class_weight=class_weight).fit([[0], [1]], ["a", "b"], sample_weight)
