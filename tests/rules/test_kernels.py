import numpy as np
import pytest

from voisin import Regressor


def predict(query, weights, rows=(0, 1, 3), **options):
    model = Regressor(3, weights, "euclidean", None, **options).fit(np.array(rows)[:, None], [10, 20, 60])
    return model.predict([[query]])[0]


@pytest.mark.parametrize("weights", ["inverse", "inverse_square", lambda d: 1 / d])
def test_rows_at_distance_zero_vote_alone(weights):
    assert predict(1, weights) == 20
    assert predict(1, weights, rows=(1, 1, 3)) == 15


def test_inverse_squares_of_tiny_distances_do_not_overflow():
    assert predict(0, "inverse_square", rows=(1e-155, -1e-155, 1)) == pytest.approx(15)


def test_a_gaussian_far_from_the_data_follows_the_nearest_row():
    assert predict(1e6, "gaussian", bandwidth=1e-3) == 60


def test_a_function_weighs_the_distances():
    assert predict(0, lambda d: 4 - d) == pytest.approx((4 * 10 + 3 * 20 + 60) / 8)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda d: 1 - d, "returned -2.0 for the distance 3.0"),
        (lambda d: d * np.nan, "returned nan"),
        (lambda d: d * 0, "zero for every neighbour"),
        (lambda d: d.ravel()[:2], "one weight for each distance"),
    ],
)
def test_a_function_that_gives_no_proper_weights_is_refused(function, message):
    with pytest.raises(ValueError, match=message):
        predict(0, function)
