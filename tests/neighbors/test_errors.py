"""Bad input gets an error that names the cause, and leaves everything as it was."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import voisin
from voisin import neighbors

ROWS, LABELS = np.arange(12.0).reshape(6, 2), np.array([0, 0, 0, 1, 1, 1])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (neighbors.NearestNeighbors(algorithm="octree"), "'algorithm' parameter of NearestNeighbors"),
        (neighbors.NearestNeighbors(leaf_size=0), "'leaf_size' parameter"),
        (neighbors.NearestNeighbors(n_jobs=0), "'n_jobs' parameter"),
        (neighbors.NearestNeighbors(radius=np.nan), "'radius' parameter"),
        (neighbors.NearestNeighbors(metric="cosine", algorithm="kd_tree"), "'cosine' not valid for algorithm"),
        (neighbors.NearestNeighbors(metric="hamming", metric_params={"w": [1, 2]}), "takes no parameter 'w'"),
        (neighbors.NearestNeighbors(metric="precomputed"), "must be square"),
        (neighbors.NearestNeighbors(metric="pyfunc"), "needs a function"),
        (neighbors.KNeighborsRegressor(n_neighbors=2.5), "'n_neighbors' parameter"),
        (neighbors.RadiusNeighborsClassifier(outlier_label=[0, 1]), "2 labels, but y has 1 outputs"),
        (neighbors.LocalOutlierFactor(contamination=0.6), "'contamination' parameter"),
        (neighbors.KernelDensity(metric="cosine"), "'metric' parameter"),
        (neighbors.KernelDensity(bandwidth=0), "'bandwidth' parameter"),
        (voisin.KNNImputer(n_neighbors=None), "'n_neighbors' parameter"),
    ],
)
def test_a_bad_parameter_is_named_and_leaves_the_model_unfitted(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(ROWS, LABELS)
    assert not hasattr(model, "n_features_in_")


@pytest.mark.parametrize(("X", "y"), [(np.full((6, 3), np.nan), LABELS), (np.ones((6, 3)), LABELS[:4])])
def test_a_failed_fit_leaves_the_last_one(X, y):
    model = neighbors.KNeighborsClassifier(1).fit(ROWS, LABELS)
    with pytest.raises(ValueError, match=r"NaN|inconsistent"):
        model.fit(X, y)
    assert_array_equal(model.predict(ROWS), LABELS)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_bad_row_is_named_by_its_own_number_after_a_blank_one(metric):
    bad = np.array([[0, 0], [1, 1], [1, np.inf]])
    with pytest.raises(ValueError, match="Row 2 of rows"):
        neighbors.NearestNeighbors(metric=metric).fit(bad)
    with pytest.raises(ValueError, match="Row 2 of queries"):
        neighbors.NearestNeighbors(metric=metric).fit(ROWS).kneighbors(bad)


def test_haversine_needs_two_columns():
    with pytest.raises(ValueError, match="Haversine needs 2 columns"):
        neighbors.NearestNeighbors(metric="haversine").fit(np.ones((5, 3)))


@pytest.mark.parametrize("kind", [neighbors.KNeighborsRegressor, neighbors.RadiusNeighborsRegressor])
def test_weights_of_the_wrong_shape(kind):
    with pytest.raises(ValueError, match="weights"):
        kind(3, weights=lambda distances: distances[:2]).fit(ROWS, LABELS).predict(ROWS)


def test_an_unsorted_graph_is_not_changed():
    graph = sparse.csr_array([[3.0, 1], [2, 1]])
    with pytest.warns(UserWarning, match="not sorted"):
        neighbors.NearestNeighbors(metric="precomputed").fit(graph)
    assert graph.data.tolist() == [3, 1, 2, 1]


def test_the_imputer_changes_its_input_only_when_told_to_and_only_on_success():
    table = np.array([[1, 10], [2, np.nan], [3, 30]])
    voisin.KNNImputer().fit_transform(table)
    with pytest.raises(ValueError, match="weights returned"):
        voisin.KNNImputer(copy=False, weights=lambda _: [1] * 9).fit_transform(table)
    assert np.isnan(table[1, 1])
    voisin.KNNImputer(copy=False).fit_transform(table)
    assert table[1, 1] == 20


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda tree: tree.query(ROWS, k=7), "k is 7"),
        (lambda tree: tree.query([[1, 2, 3]]), "3 columns"),
        (lambda tree: tree.query_radius(ROWS, [1, 2]), "one for each of the 6 queries"),
        (lambda tree: tree.kernel_density(ROWS, 0), "'h' parameter"),
        (lambda tree: tree.kernel_density([[1]], 1), "1 columns"),
        (lambda _: neighbors.KDTree(ROWS, sample_weight=[1, 2]), "one weight for each of 6 rows"),
    ],
)
def test_trees_check_their_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call(neighbors.KDTree(ROWS))
