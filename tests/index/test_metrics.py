"""The catalogue of metrics, against SciPy's formulas or naive ones. Methods must also agree bit for bit."""

import pickle

import numpy as np
import oracle
import pytest
import terrains
from scipy.spatial import distance

from voisin import Index, metrics

WEIGHTS = [2, 0, 0.1, 7, 1]
LENGTHS = np.array([3, 2.5, np.inf, 7, 1])


def pairwise(function):
    return lambda queries, rows: np.array([[function(query, row) for row in rows] for query in queries])


def scipy_metric(name, **settings):
    return lambda queries, rows: distance.cdist(queries, rows, name, **settings)


def standardized(queries, rows):
    return distance.cdist(queries, rows, "seuclidean", V=rows.var(axis=0, ddof=1))


def mahalanobis(queries, rows):
    return distance.cdist(queries, rows, "mahalanobis", VI=np.linalg.inv(np.cov(rows.T)))


def haversine(a, b):
    (lat_a, lon_a), (lat_b, lon_b) = np.radians(a), np.radians(b)
    half_versine = np.sin((lat_a - lat_b) / 2) ** 2 + np.cos(lat_a) * np.cos(lat_b) * np.sin((lon_a - lon_b) / 2) ** 2
    return 2 * 6371 * np.arcsin(np.sqrt(min(half_versine, 1)))


def periodic(p):
    def measure(a, b):
        gaps = np.abs(a - b) % LENGTHS
        return np.linalg.norm(np.minimum(gaps, LENGTHS - gaps), p)

    return pairwise(measure)


def mean_of_present(terms):
    present = terms[~np.isnan(terms)]
    return present.mean() if len(present) else np.inf


def gower(queries, rows):
    ranges = np.nanmax(rows, axis=0) - np.nanmin(rows, axis=0)
    is_category = np.isin(np.arange(rows.shape[1]), [1, 3])
    return pairwise(lambda a, b: mean_of_present(np.where(is_category, np.sign(abs(a - b)), abs(a - b) / ranges)))(
        queries, rows
    )


def numbers(rng, count):
    return rng.integers(-3, 9, (count, 5)) / 2 + (0, 0, 0, 0, 0.25)


def places(rng, count):
    return rng.integers((-9, -20), (10, 21), (count, 2)) * 10.0 + rng.choice([0, 1e-5], (count, 2)) * (0, 1)


def flags(rng, count):
    return (rng.random((count, 9)) < rng.random((count, 1))) * rng.choice([1, -2.5], (count, 9))


def with_holes(rng, count):
    return np.where(rng.random((count, 5)) < 0.4, np.nan, numbers(rng, count))


def binary(name):
    return lambda queries, rows: np.nan_to_num(distance.cdist(queries != 0, rows != 0, name))


CATALOGUE = {
    "sqeuclidean": ("sqeuclidean", numbers, scipy_metric("sqeuclidean")),
    "weighted euclidean": (metrics.Euclidean(WEIGHTS), numbers, scipy_metric("euclidean", w=WEIGHTS)),
    "weighted p=3": (metrics.Minkowski(3, WEIGHTS), numbers, scipy_metric("minkowski", p=3, w=WEIGHTS)),
    "weighted chebyshev": (metrics.Chebyshev(WEIGHTS), numbers, scipy_metric("chebyshev", w=WEIGHTS)),
    "seuclidean": ("seuclidean", numbers, standardized),
    "mahalanobis": ("mahalanobis", numbers, mahalanobis),
    "correlation": ("correlation", numbers, scipy_metric("correlation")),
    "haversine": ("haversine", places, pairwise(haversine)),
    "periodic": (metrics.Periodic(LENGTHS), numbers, periodic(2)),
    "periodic p=1": (metrics.Periodic(LENGTHS, p=1), numbers, periodic(1)),
    "canberra": ("canberra", numbers, scipy_metric("canberra")),
    "braycurtis": ("braycurtis", numbers, scipy_metric("braycurtis")),
    "hamming": ("hamming", numbers, scipy_metric("hamming")),
    "sokalmichener": ("sokalmichener", flags, binary("hamming")),
    **{name: (name, flags, binary(name)) for name in ["jaccard", "dice", "russellrao", "rogerstanimoto", "yule"]},
    "sokalsneath": ("sokalsneath", flags, binary("sokalsneath")),
    "nan_euclidean": ("nan_euclidean", with_holes, pairwise(lambda a, b: np.sqrt(5 * mean_of_present((a - b) ** 2)))),
    "gower": (metrics.Gower(categorical=[1, 3]), with_holes, gower),
    "custom": (metrics.Custom(distance.canberra), numbers, scipy_metric("canberra")),
}


@pytest.mark.parametrize("name", CATALOGUE)
def test_each_metric_follows_its_formula_by_every_method(name):
    metric, draw, formula = CATALOGUE[name]
    rows, queries = np.split(draw(np.random.default_rng(0), 2012), [2000])
    queries[0] = rows[7]
    scan = pickle.loads(pickle.dumps(Index(rows, metric, "scan")))
    distances, ids = scan.query(queries, len(rows))
    everything = np.take_along_axis(distances, ids.argsort(axis=1), axis=1)
    np.testing.assert_allclose(everything, formula(queries, rows), rtol=1e-7, atol=1e-9)
    for index in [scan, Index(rows, metric, "kdtree")] if scan.metric.per_axis else [scan]:
        for k in (1, 9, 40):
            oracle.assert_same(index.query(queries, k), oracle.nearest(everything, k))
        oracle.assert_same(index.query(queries[5:6], 9), oracle.nearest(everything[5:6], 9))


@pytest.mark.parametrize("name", ["haversine", "periodic", "jaccard", "custom"])
def test_a_radius_copied_from_an_answer_finds_its_row(name):
    metric, draw, _ = CATALOGUE[name]
    rows, queries = np.split(draw(np.random.default_rng(1), 310), [300])
    index = Index(rows, metric)
    distances, ids = index.query(queries, len(rows))
    everything = np.take_along_axis(distances, ids.argsort(axis=1), axis=1)
    radii = distances[np.arange(10), [0, 1, 2, 5, 10, 50, 100, 200, 298, 299]]
    oracle.assert_same(index.query_radius(queries, radii), oracle.within(everything, radii))


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("method", ["scan", "kdtree"])
def test_weights_multiply_the_terms_and_so_keep_ties_and_digits(p, method):
    weights = np.array([2, 0, 0.1, 3, 1e-6, 1, 5e4, 7, 1, 0.3])
    for terrain in terrains.ALL:
        rows, queries = terrains.rows_and_queries(terrain, 4200, 9, len(weights))
        sums = sum(np.abs(rows[:, axis] - queries[:, [axis]]) ** p * weight for axis, weight in enumerate(weights))
        index = Index(rows, metrics.Minkowski(p, weights), method)
        oracle.assert_same(index.query(queries, 7), oracle.nearest(np.sqrt(sums) if p == 2 else sums, 7))


@pytest.mark.parametrize("name", ["seuclidean", "mahalanobis"])
def test_small_values_keep_their_digits_beside_huge_ones(name):
    rows = [[3e-5], [1e-5], [1.7e12], [1.7e12 + 1], [1.7e12 + 2]]
    distances, ids = Index(rows, name).query([[0]], 2)
    assert ids.tolist() == [[1, 0]]
    assert distances[0] * np.std(rows, ddof=1) == pytest.approx([1e-5, 3e-5])


def test_precomputed_distances():
    rows, queries = terrains.rows_and_queries(terrains.grid, 700, 500, 3)
    square, asked = oracle.distances(rows, rows), oracle.distances(rows, queries)
    index = Index(square, "precomputed")
    oracle.assert_same(index.query(asked, 20), oracle.nearest(asked, 20))
    oracle.assert_same(index.query_self(3), oracle.nearest_others(square, 3))


@pytest.mark.parametrize("others", [0, 3000])
def test_mahalanobis_is_learnt_from_the_rows_alone(others):
    queries = np.concatenate([[(6, 0.9)], np.random.default_rng(0).normal(size=(others, 2)) * (1, 500)])
    distances, ids = Index([(-10, 0), (10, 0), (0, -1), (0, 1)], "mahalanobis").query(queries, 2)
    assert ids[0].tolist() == [3, 1]
    assert distances[0] == pytest.approx([0.744983, 1.206234], abs=1e-6)


@pytest.mark.parametrize("name", ["mahalanobis", "seuclidean"])
def test_constant_columns_units_and_offsets_change_nothing(name):
    rows, queries = terrains.rows_and_queries(terrains.gaussian, 300, 10, 3)

    def disguise(values):
        copies = [values[:, :1] + values[:, 1:2]] * (name == "mahalanobis")
        return np.hstack([values * (1e-9, 1, 1e9) + (0, 1e6, 0), np.full((len(values), 1), 0.1), *copies])

    plain, disguised = Index(rows, name).query(queries, 5), Index(disguise(rows), name).query(disguise(queries), 5)
    np.testing.assert_array_equal(disguised[1], plain[1])
    np.testing.assert_allclose(disguised[0], plain[0], atol=1e-7)
    assert Index([[1, 2]], name).query([[5, 5]], 1)[0].tolist() == [[0]]


@pytest.mark.parametrize(
    ("a", "b", "metric", "expected"),
    [
        ((2, 0), (0, 0), metrics.Mahalanobis([[4, 0], [0, 1]]), 1),
        ((2, 0), (0, 0), metrics.StandardizedEuclidean([4, 1]), 1),
        ((1, 1), (0, 0), metrics.Mahalanobis([[1, 0.8], [0.8, 1]]), 1.054093),
        ((1, -1), (0, 0), metrics.Mahalanobis(precision=np.linalg.inv([[1, 0.8], [0.8, 1]])), 3.162278),
        # From the slides of Kelleher, Mac Namee and D'Arcy.
        ((1, 0, 1, 0, 0), (1, 1, 1, 0, 1), "russellrao", 1 - 0.4),
        ((1, 0, 1, 0, 0), (1, 1, 1, 0, 1), "sokalmichener", 1 - 0.6),
        ((1, 0, 1, 0, 0), (1, 1, 1, 0, 1), "jaccard", 1 - 0.5),
        ((1, 0, 1, 0, 0), (1, 0, 0, 0, 0), "russellrao", 1 - 0.2),
        ((1, 0, 1, 0, 0), (1, 0, 0, 0, 0), "sokalmichener", 1 - 0.8),
        ((1, 0, 1, 0, 0), (1, 0, 0, 0, 0), "jaccard", 1 - 0.5),
    ],
)
def test_worked_examples(a, b, metric, expected):
    assert Index([a], metric).query([b], 1)[0][0, 0] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("method", ["scan", "kdtree"])
@pytest.mark.parametrize("others", [0, 3000])
def test_neighbours_across_the_date_line_and_across_a_box(method, others):
    rng = np.random.default_rng(0)
    cities = np.concatenate([[(0, 177), (0, -179.5)], rng.uniform(-80, 80, (others, 2))])
    distances, ids = Index(cities, "haversine", method).query([(0, 179.5)], 2)
    assert ids.tolist() == [[1, 0]]
    assert distances[0] == pytest.approx([111.195, 277.987], abs=1e-3)

    line = np.concatenate([[7.5, 2, 8], rng.uniform(3, 5, others)])[:, None]
    distances, ids = Index(line, metrics.Periodic(8), method).query([[0.25]], 3)
    assert (ids.tolist(), distances.tolist()) == ([[2, 0, 1]], [[0.25, 0.75, 1.75]])


@pytest.mark.parametrize(
    ("rows", "metric", "message"),
    [
        ([(0, 0), (120, 5)], "haversine", "Row 1 of rows has latitude 120"),
        ([(0, 0, 0)], "haversine", "needs 2 columns"),
        ([(1, 2), (0.1, 0.1)], "correlation", "Row 1 of rows is constant"),
        ([(1, np.inf)], "nan_euclidean", "Row 0 of rows has an infinite value in column 1"),
        ([(1, 2)], metrics.Euclidean([1, 2, 3]), "weights must be .* each of the 2 columns"),
        ([(1, 2)], metrics.Manhattan([1, -2]), "weights is -2.0 for column 1"),
        ([(1, 2)], metrics.Manhattan([1, [2, 3]]), "weights must be"),
        ([(0, 0), (0, 0), (0, 1e300)], metrics.Mahalanobis(precision=np.eye(2) * 1e100), "Row 2 of rows overflows"),
        ([(1, 2)], metrics.Periodic([8, 0]), "lengths is 0.0 for column 1"),
        ([(1, 2)], metrics.Gower(categorical=[2]), "categorical must pick among 2 columns"),
        ([(1, 2)], metrics.Mahalanobis([[1, 2], [2, 1]]), "positive semi-definite"),
        ([(1, 2)], metrics.Mahalanobis(np.eye(3)), r"shape \(2, 2\)"),
        ([(1, 2)], "precomputed", "square matrix"),
        ([(0, 1), (-1, 0)], "precomputed", "Row 1 of rows has the negative distance"),
        ([(1, 2)], metrics.Custom(lambda a, b: np.nan), "function gave nan for row 0"),
    ],
)
def test_bad_input(rows, metric, message):
    with pytest.raises(ValueError, match=message):
        Index(rows, metric).query(rows, 1)


def test_an_exception_from_a_custom_metric_comes_back_intact():
    with pytest.raises(ZeroDivisionError):
        Index([[1]], metrics.Custom(lambda a, b: 1 / 0)).query([[1]], 1)
