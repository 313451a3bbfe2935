"""The public surface is scikit-learn's, and its tools take our estimators."""

import inspect
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.impute
import sklearn.neighbors
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import cluster, config_context, datasets, manifold
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import voisin
from voisin import neighbors

PAIRS = [(getattr(neighbors, name), getattr(sklearn.neighbors, name)) for name in sklearn.neighbors.__all__]
PAIRS = [(ours, theirs) for ours, theirs in PAIRS if callable(ours) and ours is not theirs]
PAIRS.append((voisin.KNNImputer, sklearn.impute.KNNImputer))
ESTIMATORS = [pair for pair in PAIRS if hasattr(pair[0], "fit")]
ROWS, LABELS = datasets.make_blobs(90, n_features=3, cluster_std=0.4, random_state=0)
FRAME = pd.DataFrame(ROWS, columns=["a", "b", "c"])


def name_of(value):
    return value.__name__


def shape_of(function):
    return [(each.name, each.kind, repr(each.default)) for each in inspect.signature(function).parameters.values()]


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


@parametrize_with_checks([ours() for ours, _ in ESTIMATORS])
@pytest.mark.filterwarnings("ignore")
def test_check_estimator(estimator, check):
    check(estimator)


def test_every_public_name_is_here():
    assert neighbors.__all__ == sklearn.neighbors.__all__


@pytest.mark.parametrize(("ours", "theirs"), [pair for pair in PAIRS if "Tree" not in pair[0].__name__], ids=name_of)
def test_signatures_and_defaults_are_theirs(ours, theirs):
    assert shape_of(ours) == shape_of(theirs)
    for name in public(theirs) - {"fit_transform"}:
        if inspect.isfunction(getattr(theirs, name)):
            assert shape_of(getattr(ours, name)) == shape_of(getattr(theirs, name)), name


@pytest.mark.parametrize(("ours", "theirs"), ESTIMATORS, ids=name_of)
def test_fitted_attributes_are_theirs(ours, theirs):
    ours, theirs = ours().fit(FRAME, LABELS), theirs().fit(FRAME, LABELS)
    assert repr(ours) == repr(theirs)
    for name in public(theirs):
        if name.endswith("_") and name != "tree_":
            expected = getattr(theirs, name)
            assert getattr(ours, name) == pytest.approx(expected), name
        elif callable(getattr(theirs, name)):
            assert hasattr(ours, name), name


@pytest.mark.parametrize(
    ("transformer", "model"),
    [
        (neighbors.RadiusNeighborsTransformer(radius=0.9), cluster.DBSCAN(eps=0.9, metric="precomputed")),
        (
            neighbors.KNeighborsTransformer(n_neighbors=15, mode="connectivity"),
            cluster.SpectralClustering(3, affinity="precomputed", random_state=0),
        ),
    ],
    ids=["DBSCAN", "spectral"],
)
@pytest.mark.filterwarnings("ignore:Graph is not fully connected", "ignore:Array is not symmetric")
def test_clustering_finds_the_blobs_in_our_graph(transformer, model):
    assert adjusted_rand_score(LABELS, make_pipeline(transformer, model).fit_predict(ROWS)) > 0.9


@pytest.mark.parametrize(
    "model",
    [
        manifold.Isomap(n_neighbors=8, metric="precomputed"),
        manifold.TSNE(perplexity=8, metric="precomputed", init="random", max_iter=300, random_state=0),
    ],
    ids=["Isomap", "t-SNE"],
)
def test_an_embedding_of_our_graph_keeps_neighbours_together(model):
    rows = datasets.make_s_curve(90, random_state=0)[0]
    embedded = make_pipeline(neighbors.KNeighborsTransformer(n_neighbors=30), model).fit_transform(rows)
    assert manifold.trustworthiness(rows, embedded) > 0.85


@pytest.mark.parametrize("interface", ["spmatrix", "sparray"])
def test_graphs_follow_the_sparse_interface_setting(interface):
    with config_context(sparse_interface=interface):
        assert isinstance(neighbors.kneighbors_graph(ROWS, 2), getattr(sparse, interface))


@pytest.mark.parametrize("library", [pd, pl], ids=name_of)
def test_frames_are_matched_by_their_names(library):
    frame = library.DataFrame(dict(zip("abc", ROWS.T, strict=True)))
    model = neighbors.KNeighborsClassifier().fit(frame, LABELS)
    assert_array_equal(model.predict(frame), LABELS)
    assert neighbors.kneighbors_graph(frame, 2, include_self=True).diagonal().all()
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[["b", "a", "c"]])
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.predict(ROWS)


def test_the_imputer_gives_pandas_output():
    frame = pd.DataFrame({"a": [1, 2, 3], "empty": np.nan, "b": [10, None, 30]}, index=[7, 8, 9])
    filled = voisin.KNNImputer(add_indicator=True).set_output(transform="pandas").fit_transform(frame)
    assert filled.columns.tolist() == ["a", "b", "missingindicator_empty", "missingindicator_b"]
    assert filled.loc[8].tolist() == [2, 20, 1, 1]


def test_a_pickle_holds_the_rows_once():
    rows = np.random.default_rng(0).random((2000, 3))
    model = neighbors.NearestNeighbors().fit(rows)
    packed = pickle.dumps(model)
    assert len(packed) < 1.1 * rows.nbytes
    assert_allclose(pickle.loads(packed).kneighbors(), model.kneighbors(), rtol=0)


def test_a_subclass_may_add_parameters():
    class Scaled(neighbors.KNeighborsRegressor):
        def __init__(self, n_neighbors=1, factor=2):
            super().__init__(n_neighbors)
            self.factor = factor

        def predict(self, X):
            return self.factor * super().predict(X)

    assert sklearn.clone(Scaled(factor=3)).fit([[0], [1]], [1, 2]).predict([[1]]) == 6
