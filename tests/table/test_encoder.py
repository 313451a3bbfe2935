import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import rankdata
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

from voisin.table import SCALINGS, Encoder, read_like, read_table


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def encode(training, queries=None, scale="auto", feature_weights="auto"):
    encoder = Encoder(read_table(training), scale, feature_weights)
    return encoder.encode(read_like(training if queries is None else queries, encoder.layout, "the model"))


@pytest.mark.parametrize(
    ("scale", "peer"), [("standard", StandardScaler), ("minmax", MinMaxScaler), ("robust", RobustScaler)]
)
def test_scalings_are_fitted_on_training_rows_as_in_scikit_learn(rng, scale, peer):
    training, queries = rng.lognormal(size=(50, 3)) * [1, 1e3, 1e-3], rng.normal(size=(5, 3))
    np.testing.assert_allclose(encode(training, queries, scale), peer().fit(training).transform(queries))


def test_ranks_average_ties_and_stop_at_the_training_range(rng):
    training = rng.integers(6, size=(40, 1))
    ranks = (rankdata(training) - 0.5) / 40
    np.testing.assert_allclose(encode(training, scale="rank")[:, 0], ranks)
    assert encode(training, [[-9], [99]], "rank")[:, 0] == pytest.approx([ranks.min(), ranks.max()])


@pytest.mark.parametrize("scale", SCALINGS)
def test_flat_and_empty_columns_scale_to_one_point(scale):
    training = np.full((30, 2), [0.1, np.nan])
    points = encode(training, [[0.1, np.nan], [0.1 + 1e-9, np.nan]], scale, feature_weights=None)
    np.testing.assert_allclose(points[0], points[1], atol=1e-8, equal_nan=False)


def test_a_sentinel_does_not_flatten_its_column(rng):
    training = rng.normal(size=(200, 1))
    training[:2] = -9999
    assert encode(training)[2:].std() == pytest.approx(1, abs=0.1)
    assert encode(training).min() > -15


def test_a_rare_flag_weighs_as_much_as_a_balanced_one():
    flags = np.column_stack([np.arange(100) < 1, np.arange(100) < 50])
    assert np.ptp(encode(flags), axis=0).tolist() == [2, 2]


def test_a_missing_number_is_the_median_with_a_flag():
    assert encode([[0], [1], [10], [None]], scale="minmax").tolist() == [[0, 0], [0.1, 0], [1, 0], [0.1, 1]]


def test_an_unseen_category_is_equally_far_from_all():
    assert encode([["b"], ["a"], [None]], [["a"], [None], ["c"]]).tolist() == [[1, 0, 0], [0, 0, 1], [0, 0, 0]]


def test_many_categories_stay_distinct_and_nearly_equidistant_in_few_coordinates():
    names = np.array([f"town {number}" for number in range(20_000)])[:, None]
    points = encode(np.repeat(names, 2, axis=0), names)
    assert points.shape == (20_000, 32)
    assert len(np.unique(points, axis=0)) == 20_000
    assert np.quantile(pdist(points[:300]), [0.01, 0.99]) == pytest.approx([2**0.5] * 2, rel=0.3)


def test_identifiers_and_constants_are_left_out_and_not_needed_later(rng):
    table = pd.DataFrame(
        {
            "line": np.arange(1, 51),
            "customerID": rng.permutation(5000)[:50],
            "name": [f"person {number}" for number in range(50)],
            "country": "FR",
            "paid": rng.permutation(5000)[:50],
            "store_id": rng.integers(3, size=50),
        }
    )
    ignored = Encoder(read_table(table), "auto", "auto").ignored
    assert ignored == dict.fromkeys(["line", "customerID", "name"], "an identifier") | {"country": "constant"}
    assert encode(table, table[["store_id", "paid"]]).shape == (50, 2)
    assert Encoder(read_table(table), "auto", None).ignored == {}
    assert Encoder(read_table(table[["line"]]), "auto", "auto").ignored == {}


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_wide_data_in_one_unit_is_searched_as_it_is(rng, dtype):
    pixels = rng.integers(256, size=(100, 64)).astype(dtype)
    pixels[:, :5] = 0
    assert encode(pixels) is pixels
    assert encode(pd.DataFrame(pixels)).dtype == dtype


def test_wide_data_in_mixed_units_is_scaled(rng):
    table = rng.normal(size=(100, 64))
    table[:, 0] *= 1000
    assert encode(table).std(axis=0) == pytest.approx(np.ones(64), abs=0.2)


def test_feature_weights_multiply_the_scaled_columns():
    table = pd.DataFrame({"a": [0, 10], "b": [5, 7], "c": ["x", "y"]})
    assert encode(table, None, "minmax", [2, 0, 3]).tolist() == [[0, 3, 0], [2, 0, 3]]
    assert encode(table, None, "minmax", {"b": 4}).tolist() == [[0, 0, 1, 0], [1, 4, 0, 1]]


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1], "one number for each of the 2 columns"),
        ([1, -1], "zero or more"),
        ([0, 0], "not all zero"),
        ({"hieght": 2}, "did you mean 'height'"),
        ("equal", "feature_weights 'equal'"),
    ],
)
def test_bad_feature_weights_are_refused(weights, message):
    with pytest.raises(ValueError, match=message):
        encode(pd.DataFrame({"height": [1, 2], "age": [3, 4]}), feature_weights=weights)


def test_a_row_number_is_an_identifier_in_any_order_and_in_any_part_of_the_rows(rng):
    table = pd.DataFrame({"line": np.arange(50), "x": rng.normal(size=50)})
    for rows in (read_table(table.sample(frac=1, random_state=0)), read_table(table).rows(slice(0, 50, 3))):
        assert Encoder(rows, "auto", "auto").ignored == {"line": "an identifier"}
