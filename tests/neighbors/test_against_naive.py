"""Every estimator against a full table of distances and plain loops, on rows full of ties and copies."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, sparse, special
from scipy.spatial.distance import cdist
from sklearn.metrics import DistanceMetric, pairwise_distances
from sklearn.neighbors import KernelDensity

import voisin
from voisin import neighbors


def grid(count, width, seed=0, levels=4):
    return np.random.default_rng(seed).integers(levels, size=(count, width)).astype(float)


def ranked(distances, radius=np.inf):
    """For each query, the ids within the radius by (distance, id)."""
    return [[at for _, at in sorted((d, at) for at, d in enumerate(own) if d <= radius)] for own in distances]


def without_self(distances):
    return np.where(np.eye(len(distances)), np.nan, distances)


def naive_weights(weights, distances):
    if weights == "uniform":
        return np.ones(len(distances))
    if weights == "distance":
        return distances == 0 if (distances == 0).any() else 1 / distances
    return weights(distances)


def falling(distances):
    return 0.5 ** (distances * distances)


ROWS, QUERIES = grid(80, 4), grid(25, 4, seed=1)
SPREAD = np.cov(ROWS.T) + np.eye(4)
PARAMETERS = {
    "mahalanobis": [{"VI": SPREAD}, {"V": SPREAD}],
    "minkowski": [{"p": 3}, {"p": 1, "w": [0.5, 0, 2, 1]}],
    "p": [{"p": 3}],
    "pyfunc": [{"func": lambda a, b: abs(a[0] - b[1])}],
    "seuclidean": [{"V": [1, 2, 3, 4]}],
}
NAMES = sorted(set().union(*neighbors.VALID_METRICS.values()) - {"precomputed"})


@pytest.mark.parametrize(("name", "params"), [(name, each) for name in NAMES for each in PARAMETERS.get(name, [{}])])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")
def test_each_name_means_the_distance_that_scikit_learn_computes(name, params):
    rows, queries = (ROWS[:, :2], QUERIES[:, :2]) if name == "haversine" else (ROWS, QUERIES)
    rows, queries = (each[np.ptp(each, axis=1) > 0] for each in (rows, queries))
    if name in neighbors.BallTree.valid_metrics:
        expected = DistanceMetric.get_metric(name, **params).pairwise(queries, rows)
    else:
        expected = pairwise_distances(queries, rows, name)
    model = neighbors.NearestNeighbors(metric=name, p=None, metric_params=params).fit(rows)
    distances, ids = model.kneighbors(queries, len(rows))
    assert_allclose(distances, np.sort(expected), atol=1e-7)
    assert_allclose(distances, np.take_along_axis(expected, ids, axis=1), atol=1e-7)


@pytest.mark.parametrize(("name", "params"), [(name, each) for name in PARAMETERS for each in PARAMETERS[name]])
def test_a_distance_metric_object_keeps_its_parameters(name, params):
    metric = DistanceMetric.get_metric(name, **params)
    distances = neighbors.NearestNeighbors(metric=metric).fit(ROWS).kneighbors(QUERIES)[0]
    assert_allclose(distances, np.sort(metric.pairwise(QUERIES, ROWS))[:, :5], atol=1e-7)


def axes(count, seed):
    """Rows along the axes, whose cosines are exact, and rows of zeros."""
    return np.vstack([np.eye(3), -2 * np.eye(3), np.zeros((2, 3))])[np.random.default_rng(seed).integers(8, size=count)]


def full_graph(distances):
    order = np.argsort(distances, kind="stable")
    parts = np.take_along_axis(distances, order, 1).ravel(), order.ravel(), np.arange(0, order.size + 1, order.shape[1])
    return sparse.csr_array(parts, shape=order.shape)


def inputs(kind):
    """A metric, the rows and queries to pass, and the distances from both to the rows."""
    if "cosine" in kind:
        rows, queries = axes(40, 0) * ("blank" not in kind), axes(20, 1)
        wrap = sparse.csr_array if "sparse" in kind else np.asarray
        return "cosine", wrap(rows), wrap(queries), *(1 - np.sign(each) @ np.sign(rows).T for each in (rows, queries))
    tables = cdist(ROWS[:30], ROWS[:30]), cdist(QUERIES, ROWS[:30])
    metric, rows, queries = {
        "dense": ("euclidean", ROWS[:30], QUERIES),
        "sparse": ("euclidean", sparse.csc_matrix(ROWS[:30]), sparse.coo_array(QUERIES)),
        "sparse function": (
            lambda a, b: math.dist(*sparse.vstack([a, b]).toarray()),
            *map(sparse.csr_array, (ROWS[:30], QUERIES)),
        ),
        "function": (math.dist, ROWS[:30], QUERIES),
        "table": ("precomputed", *tables),
        "graph": ("precomputed", *map(full_graph, tables)),
        "graph, then table": ("precomputed", full_graph(tables[0]), tables[1]),
    }[kind]
    return metric, rows, queries, *tables


@pytest.mark.parametrize(
    "kind",
    [
        "dense",
        "sparse",
        "function",
        "sparse function",
        "table",
        "graph",
        "graph, then table",
        "cosine",
        "sparse cosine",
        "blank cosine",
    ],
)
def test_every_kind_of_input_gives_the_order_of_distance_then_id(kind):
    metric, rows, queries, own, theirs = inputs(kind)
    model = neighbors.NearestNeighbors(metric=metric).fit(rows)
    for X, table in ((queries, theirs), (None, without_self(own))):
        for k in (3, 29):
            distances, ids = model.kneighbors(X, k)
            assert ids.tolist() == [order[:k] for order in ranked(table)]
            assert_array_equal(distances, np.take_along_axis(table, ids, axis=1))
        for radius in (0, 1, 2):
            distances, ids = model.radius_neighbors(X, radius, sort_results=True)
            assert [each.tolist() for each in ids] == ranked(table, radius)
            assert_array_equal(np.concatenate(distances), np.concatenate(list(map(np.take, table, ids))))
        assert [each.tolist() for each in model.radius_neighbors(X, 2)[1]] == list(map(sorted, ranked(table, 2)))


def test_a_function_may_be_negative_and_in_a_tree_round_below_zero():
    model = neighbors.NearestNeighbors(metric=lambda a, b: -a @ b).fit(ROWS)
    assert model.kneighbors(QUERIES, return_distance=False).tolist() == [ids[:5] for ids in ranked(-QUERIES @ ROWS.T)]
    tree = neighbors.BallTree(ROWS, metric=lambda a, b: math.dist(a, b) - 1e-16)
    assert not tree.query(ROWS)[0].any()


def test_pairs_are_counted_for_radii_in_any_order():
    radii = [2, 0, 1, -1]
    counts = neighbors.KDTree(ROWS).two_point_correlation(QUERIES, radii)
    assert counts.tolist() == [np.sum(cdist(QUERIES, ROWS) <= radius) for radius in radii]


def test_a_constant_row_is_at_correlation_distance_one():
    model = neighbors.NearestNeighbors(metric="correlation").fit([[3, 2, 1], [5, 5, 5], [1, 2, 3]])
    distances, ids = model.kneighbors([[2, 4, 6], [7, 7, 7]], 3)
    assert ids.tolist() == [[2, 1, 0], [0, 1, 2]]
    assert_allclose(distances, [[0, 1, 2], [1, 1, 1]], atol=1e-15)


def test_a_graph_without_a_diagonal_keeps_each_nearest_neighbour():
    graph = neighbors.kneighbors_graph(ROWS, 6, mode="distance")
    expected = neighbors.NearestNeighbors().fit(ROWS).kneighbors()
    assert_array_equal(neighbors.NearestNeighbors(metric="precomputed").fit(graph).kneighbors(), expected)


@pytest.mark.parametrize("weights", ["uniform", "distance", falling])
@pytest.mark.parametrize("by_radius", [False, True])
@pytest.mark.parametrize("leave_one_out", [False, True])
def test_votes_and_means(weights, by_radius, leave_one_out):
    rows, queries = grid(400, 4), None if leave_one_out else grid(5000, 4, seed=2)[:: 1 if by_radius else 20]
    targets = grid(400, 2, seed=3, levels=3).astype(int)
    table = without_self(cdist(rows, rows)) if leave_one_out else cdist(queries, rows)
    shares, means = np.zeros((2, len(table), 3)), np.zeros((len(table), 2))
    for query, own in enumerate(table):
        ids = np.argsort(own, kind="stable")[: np.sum(own <= 1.5) if by_radius else 6]
        votes = naive_weights(weights, own[ids])
        shares[:, query] = [np.bincount(targets[ids, output], votes, 3) for output in (0, 1)]
        means[query] = np.average(targets[ids], axis=0, weights=votes)
    kind, size = ("RadiusNeighbors", 1.5) if by_radius else ("KNeighbors", 6)
    classifier, regressor = (
        getattr(neighbors, kind + job)(size, weights=weights).fit(rows, targets) for job in ("Classifier", "Regressor")
    )
    assert_allclose(classifier.predict_proba(queries), shares / shares.sum(axis=2, keepdims=True))
    assert_array_equal(classifier.predict(queries), shares.argmax(axis=2).T)
    assert_allclose(regressor.predict(queries), means)


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_a_vote_among_hundreds_of_classes(weights):
    rows, queries = grid(900, 4), grid(200, 4, seed=2) + 0.5
    labels = np.random.default_rng(0).integers(-200, 200, len(rows))
    table = cdist(queries, rows)
    expected = [
        np.bincount(labels[ids[:60]] + 200, naive_weights(weights, own[ids[:60]])).argmax() - 200
        for own, ids in zip(table, ranked(table), strict=True)
    ]
    assert neighbors.KNeighborsClassifier(60, weights=weights).fit(rows, labels).predict(queries).tolist() == expected


@pytest.mark.parametrize("classes", [np.int8([0, 127]), np.arange(-1, 128), np.arange(128), np.array([True, False])])
def test_labels_come_back_as_they_were_given(classes):
    labels = np.resize(classes, 300)
    rows = np.arange(300.0)[:, None]
    assert_array_equal(neighbors.KNeighborsClassifier(1).fit(rows, labels).predict(rows), labels, strict=True)


def test_local_outlier_factor():
    rows, queries, k = grid(300, 3, levels=9), grid(40, 3, seed=1, levels=14), 7
    own = without_self(cdist(rows, rows))
    reach = np.sort(own)[:, k - 1]

    def density(table):
        near = [order[:k] for order in ranked(table)]
        return np.array([1 / np.maximum(table[at, ids], reach[ids]).mean() for at, ids in enumerate(near)]), near

    def score(table):
        densities, near = density(table)
        return -density(own)[0][near].mean(axis=1) / densities

    model = neighbors.LocalOutlierFactor(k, novelty=True).fit(rows)
    assert_allclose(model.negative_outlier_factor_, score(own))
    assert_allclose(model.score_samples(queries), score(cdist(queries, rows)))


LOG_KERNELS = {
    "gaussian": lambda u: -u * u / 2,
    "exponential": lambda u: -u,
    "tophat": lambda u: np.log(1.0 * (u < 1)),
    "epanechnikov": lambda u: np.log((1 - u * u) * (u < 1)),
    "linear": lambda u: np.log((1 - u) * (u < 1)),
    "cosine": lambda u: np.log(np.cos(np.pi * u / 2) * (u < 1)),
}


@pytest.mark.parametrize("kernel", LOG_KERNELS)
@pytest.mark.parametrize(("width", "bandwidth"), [(1, 1), (2, 0.01), (2, 2), (4, 3), (40, 22)])
@pytest.mark.parametrize("rtol", [0, 1e-3])
def test_density_is_the_weighted_mean_of_kernels_of_unit_volume(kernel, width, bandwidth, rtol):
    rows, queries = grid(1500, width, levels=9), np.vstack([grid(30, width, seed=1, levels=9), np.full(width, 1e4)])
    weights = np.random.default_rng(2).choice([0, 1e-200, 1, 5], len(rows))
    with np.errstate(divide="ignore"):
        reach = 99 if kernel in ("gaussian", "exponential") else 1
        radial = integrate.quad(lambda u: u ** (width - 1) * np.exp(LOG_KERNELS[kernel](u)), 0, reach, epsabs=0)[0]
        volume = radial * 2 * np.pi ** (width / 2) / special.gamma(width / 2) * float(bandwidth) ** width
        terms = LOG_KERNELS[kernel](cdist(queries, rows) / bandwidth) + np.log(weights / weights.sum())
        expected = special.logsumexp(terms, axis=1) - np.log(volume)
    model = neighbors.KernelDensity(bandwidth=bandwidth, kernel=kernel, rtol=rtol).fit(rows, sample_weight=weights)
    assert_allclose(model.score_samples(queries), expected, rtol=1e-12, atol=1e-9 + rtol)


@pytest.mark.parametrize("kernel", ["gaussian", "tophat"])
@pytest.mark.parametrize("weights", [None, np.arange(80) % 3])
def test_a_seed_draws_the_sample_that_scikit_learn_draws(kernel, weights):
    ours, theirs = (
        kind(kernel=kernel, bandwidth=0.3).fit(ROWS, sample_weight=weights).sample(50, random_state=0)
        for kind in (neighbors.KernelDensity, KernelDensity)
    )
    assert_allclose(ours, theirs)


@pytest.mark.parametrize("weights", ["uniform", "distance", falling])
@pytest.mark.parametrize("gaps", [0.1, 0.5, 0.9])
def test_imputation(weights, gaps):
    rng = np.random.default_rng(0)
    rows, queries = (np.where(rng.random((count, 4)) < gaps, np.nan, grid(count, 4, count)) for count in (200, 60))
    expected = queries.copy()
    for query, column in np.argwhere(np.isnan(queries)):
        donors = rows[~np.isnan(rows[:, column])]
        squares = (donors - queries[query]) ** 2
        with np.errstate(invalid="ignore"):
            distances = np.sqrt(np.nansum(squares, axis=1) * 4 / np.isfinite(squares).sum(axis=1))
        ids = ranked([distances])[0][:4]
        votes = naive_weights(weights, distances[ids]) if ids else None
        expected[query, column] = np.average(donors[ids or slice(None), column], weights=votes)
    assert_allclose(voisin.KNNImputer(n_neighbors=4, weights=weights).fit(rows).transform(queries), expected)
