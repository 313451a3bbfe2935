"""Small inputs that break other tools, each alone and among distant rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import voisin
from voisin import neighbors


@pytest.fixture(params=[0, 3000], ids=["alone", "among distant rows"])
def padded(request):
    """Appends rows with values between `low` and `high`, and gives each the last of the targets."""

    def pad(rows, targets=None, low=1000, high=2000):
        far = np.random.default_rng(0).uniform(low, high, (request.param, len(rows[0])))
        rows = np.vstack([rows, far])
        return rows if targets is None else (rows, targets + targets[-1:] * request.param)

    return pad


def test_the_smallest_label_wins_a_tied_vote(padded):
    model = neighbors.KNeighborsClassifier(2).fit(*padded([[1], [-2]], ["pear", "apple"]))
    assert model.predict([[0]]) == "apple"


def test_a_row_is_left_out_by_its_id_and_its_copies_stay_in_the_graph(padded):
    model = neighbors.NearestNeighbors(n_neighbors=2).fit(padded([[7], [7], [7], [9]]))
    assert model.kneighbors()[1][:4].tolist() == [[1, 2], [0, 2], [0, 1], [0, 1]]
    assert model.kneighbors_graph(mode="distance")[:4].data.tolist() == [0, 0, 0, 0, 0, 0, 2, 2]


def test_whole_targets_give_a_fraction_and_then_nan(padded):
    model = neighbors.RadiusNeighborsRegressor(1.5).fit(*padded([[0], [2]], [4, 7]))
    with pytest.warns(UserWarning, match="no neighbors"):
        assert_array_equal(model.predict([[1], [50]]), [5.5, np.nan])


@pytest.mark.parametrize("others", [0, 500])
def test_mahalanobis_is_learnt_from_the_fitted_rows_alone(others):
    model = neighbors.NearestNeighbors(metric="mahalanobis").fit([[-10, 0], [10, 0], [0, -1], [0, 1]])
    distances, ids = model.kneighbors(np.vstack([[6, 0.9], np.random.default_rng(0).normal(0, 99, (others, 2))]), 2)
    assert ids[0].tolist() == [3, 1]
    assert_allclose(distances[0], [0.744983, 1.206234], atol=1e-6)


@pytest.mark.parametrize("strangers", [1, 3000])
def test_a_donor_that_shares_no_column_is_skipped(strangers):
    rows = [[2, 10], *[[np.nan, 90]] * strangers, [5, 30]]
    assert voisin.KNNImputer(n_neighbors=3).fit(rows).transform([[3, np.nan]]).tolist() == [[3, 20]]
    with pytest.raises(ValueError, match=r"Row 1 .* NaN"):
        neighbors.NearestNeighbors().fit(rows)


def test_haversine_crosses_the_date_line(padded):
    rows = np.radians(padded([[0, 177], [0, -179.5]], low=-80, high=80))
    query = np.radians([[0, 179.5]])
    model = neighbors.NearestNeighbors(metric="haversine").fit(rows)
    for distances, ids in (model.kneighbors(query, 2), neighbors.BallTree(rows, metric="haversine").query(query, 2)):
        assert ids.tolist() == [[1, 0]]
        assert_allclose(6371 * distances, [[111.195, 277.987]], atol=1e-3)
