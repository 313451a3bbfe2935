"""The drop-in: the same call on `voisin.neighbors` and on scikit-learn with `n_jobs=-1`."""

import inspect
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import sklearn.impute
import sklearn.neighbors
from scipy.spatial.distance import cdist
from sklearn.feature_extraction.text import TfidfVectorizer

import voisin
from benchmarks import datasets
from benchmarks.search import drawn, gaussian, uniform
from benchmarks.timing import best_seconds, table, timed

K = 10
_LABELS = np.random.default_rng(0).integers(3, size=500_000)
_SINGLE_ROWS = 50
_STEADY_SECONDS = 0.1  # a longer call varies little, and is timed once


def library(package, imputer, **settings):
    """A package's estimators and functions, with these settings for those that take them."""

    def configured(make):
        taken = {name: value for name, value in settings.items() if name in inspect.signature(make).parameters}
        return lambda *arguments, **keywords: make(*arguments, **taken, **keywords)

    makers = {name: getattr(package, name) for name in package.__all__ if not name.isupper() and "Tree" not in name}
    return SimpleNamespace(KNNImputer=imputer, **{name: configured(make) for name, make in makers.items()})


OURS = library(voisin.neighbors, voisin.KNNImputer)
THEIRS = library(sklearn.neighbors, sklearn.impute.KNNImputer, n_jobs=-1)
THEIRS_BY_DEFAULT = library(sklearn.neighbors, sklearn.impute.KNNImputer)


@dataclass(frozen=True)
class Job:
    name: str
    data: Callable[[], tuple]  # rows and queries
    call: Callable  # of a library, rows and queries; gives an array to compare
    target: float
    tolerance: float = 1e-6  # how far the two answers may differ, as a share


def distances(metric="minkowski", **settings):
    def call(package, rows, queries):
        return package.NearestNeighbors(n_neighbors=K, metric=metric, **settings).fit(rows).kneighbors(queries)[0]

    return call


def labels_of(rows):
    return _LABELS[: len(rows)]


def classify(package, rows, queries):
    return package.KNeighborsClassifier(K).fit(rows, labels_of(rows)).predict(queries)


def regress(package, rows, queries):
    return package.KNeighborsRegressor(K, weights="distance").fit(rows, labels_of(rows)).predict(queries)


def mahalanobis(package, rows, queries):
    return distances("mahalanobis", metric_params={"VI": np.linalg.inv(np.cov(rows.T))})(package, rows, queries)


def radius_graph(radius):
    return lambda package, rows, _: package.radius_neighbors_graph(rows, radius, mode="distance").sum(axis=1)


def radius_lists(package, rows, queries):
    lists = package.NearestNeighbors(radius=0.04).fit(rows).radius_neighbors(queries)[0]
    return [own.sum() for own in lists[:1000]]


def outlier_factors(package, rows, _):
    return package.LocalOutlierFactor().fit(rows).negative_outlier_factor_


def density(**settings):
    return lambda package, rows, queries: np.exp(package.KernelDensity(**settings).fit(rows).score_samples(queries))


def impute(package, rows, _):
    return package.KNNImputer().fit_transform(rows)


def own_queries(draw, count, width):
    return lambda: (drawn(draw, count, width, 0)()[0],) * 2


def with_gaps(rng, shape):
    return np.where(uniform(rng, shape) < 0.1, np.nan, gaussian(rng, shape))


def correlated(rng, shape):
    return gaussian(rng, shape) @ gaussian(rng, (shape[1], shape[1]))


def flags(rng, shape):
    return uniform(rng, shape) < 0.3


def cities():
    places = np.radians(datasets.cities())
    return places, np.random.default_rng(0).permutation(places)[:20_000]


def glosses():
    """Tf-idf vectors of WordNet's glosses of nouns."""
    lines = (datasets.WORDNET / "data.noun").read_text().splitlines()
    vectors = TfidfVectorizer().fit_transform(line.split("|", 1)[1] for line in lines if "|" in line)
    return vectors, vectors[np.random.default_rng(0).choice(vectors.shape[0], 1000, replace=False)]


def distance_tables():
    rows, queries = drawn(gaussian, 4000, 8, 4000)()
    return cdist(rows, rows), cdist(queries, rows)


JOBS = (
    Job("Classifier, Gaussian", drawn(gaussian, 100_000, 32, 10_000), classify, 10),
    Job("Classifier, Gaussian", drawn(gaussian, 50_000, 128, 10_000), classify, 10),
    Job("Classifier, Gaussian, float32", drawn(gaussian, 50_000, 128, 10_000, np.float32), classify, 10),
    Job("Classifier, Gaussian", drawn(gaussian, 20_000, 784, 5000), classify, 10),
    Job("Haversine, world cities", cities, distances("haversine"), 10),
    Job("Imputer, 10% missing", own_queries(with_gaps, 20_000, 7), impute, 10),
    Job("Imputer, 10% missing", own_queries(with_gaps, 4000, 50), impute, 10),
    Job("Classifier, uniform", drawn(uniform, 300_000, 3, 300_000), classify, 5),
    Job("Regressor by distance, Gaussian", drawn(gaussian, 100_000, 8, 10_000), regress, 5),
    Job("Manhattan, Gaussian", drawn(gaussian, 50_000, 32, 3000), distances("manhattan"), 5),
    Job("Cosine, Gaussian", drawn(gaussian, 50_000, 128, 3000), distances("cosine"), 5),
    Job("Mahalanobis, correlated", drawn(correlated, 20_000, 16, 1000), mahalanobis, 5),
    Job("Radius graph, uniform, 30 a row", own_queries(uniform, 200_000, 3), radius_graph(0.033), 5),
    Job("Radius graph, Gaussian, 16 a row", own_queries(gaussian, 20_000, 32), radius_graph(5), 5),
    Job("Radius lists, uniform, 26 a row", own_queries(uniform, 100_000, 3), radius_lists, 5),
    Job("Local outlier factor, Gaussian", own_queries(gaussian, 100_000, 4), outlier_factors, 5),
    Job("Local outlier factor, Gaussian", own_queries(gaussian, 20_000, 32), outlier_factors, 5),
    Job("Density, Gaussian kernel", drawn(gaussian, 20_000, 2, 2000), density(bandwidth="scott"), 5),
    Job(
        "Density, Gaussian kernel, rtol=1e-4",
        drawn(gaussian, 20_000, 2, 2000),
        density(bandwidth=0.2, rtol=1e-4),
        5,
        2e-4,
    ),
    Job(
        "Density, Epanechnikov kernel",
        drawn(gaussian, 100_000, 3, 10_000),
        density(bandwidth=0.4, kernel="epanechnikov"),
        5,
    ),
    Job("Density, Gaussian kernel", drawn(gaussian, 10_000, 32, 1000), density(), 5),
    Job("Sparse text, cosine", glosses, distances("cosine"), 3),
    Job("Sparse text, Euclidean", glosses, distances(), 3),
)
_NUMBERS, _FLAGS = drawn(uniform, 10_000, 24, 500), drawn(flags, 10_000, 24, 500, bool)
METRICS = (
    *(Job(name, _NUMBERS, distances(name), 1) for name in ("braycurtis", "canberra", "chebyshev", "correlation")),
    Job("minkowski, p=3", _NUMBERS, distances(p=3), 1),
    Job("minkowski, p=1.7", _NUMBERS, distances(p=1.7), 1),
    Job("minkowski, weighted", _NUMBERS, distances(metric_params={"w": np.arange(1.0, 25)}), 1),
    Job("seuclidean", _NUMBERS, distances("seuclidean", metric_params={"V": np.arange(1.0, 25)}), 1),
    Job("sqeuclidean", _NUMBERS, distances("sqeuclidean"), 1),
    Job("nan_euclidean", drawn(with_gaps, 10_000, 24, 500), distances("nan_euclidean"), 1),
    Job("nan_euclidean", drawn(with_gaps, 5000, 500, 500), distances("nan_euclidean"), 1),
    *(
        Job(name, _FLAGS, distances(name), 1)
        for name in ("dice", "hamming", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
    ),
    Job("precomputed", distance_tables, distances("precomputed"), 1),
    Job("A function", drawn(uniform, 1000, 24, 100), distances(lambda a, b: np.abs(a - b).sum()), 1),
    Job("A function", drawn(uniform, 5000, 2, 100), distances(lambda a, b: np.abs(a - b).sum()), 1),
)


def verdict(ratio, target):
    return [f"**{ratio:.1f}×**", f"{target}×" + ("" if ratio >= target else ", missed")]


def shape_of(matrix):
    return f"{matrix.shape[0]:,} × {matrix.shape[1]:,}"


def seconds_of(call):
    seconds, answer = timed(call)
    return seconds if seconds > _STEADY_SECONDS else min(seconds, best_seconds(call, runs=1)), answer


def race(job):
    rows, queries = job.data()
    answer = job.call(OURS, rows, queries)  # which also compiles
    theirs, expected = seconds_of(lambda: job.call(THEIRS, rows, queries))
    ours, _ = seconds_of(lambda: job.call(OURS, rows, queries))
    agreed = np.isclose(answer, expected, rtol=job.tolerance, atol=1e-7).mean()
    if agreed < 0.999:
        raise AssertionError(f"{job.name}: only {agreed:.1%} of the answers are scikit-learn's")
    sizes = shape_of(rows), f"{queries.shape[0]:,}"
    return [job.name, *sizes, f"{ours:.3f}", f"{theirs:.3f}", *verdict(theirs / ours, job.target)]


def races(first_heading, jobs):
    return table(
        [first_heading, "Rows", "Queries", "voisin (s)", "scikit-learn (s)", "Ratio", "Target"], map(race, jobs)
    )


def one_row_at_a_time():
    def compare(count, width):
        rows, queries = drawn(gaussian, count, width, _SINGLE_ROWS)()
        times, answers = [], []
        for package in (OURS, THEIRS, THEIRS_BY_DEFAULT):
            model = package.KNeighborsClassifier().fit(rows, labels_of(rows))
            model.predict(queries[:1])
            seconds, labels = seconds_of(lambda model=model: [model.predict(query[None])[0] for query in queries])
            times.append(1e6 * seconds / len(queries))
            answers.append(labels)
        if not answers[0] == answers[1] == answers[2]:
            raise AssertionError("One row at a time: the labels are not scikit-learn's")
        return [shape_of(rows), *(f"{each:,.0f}" for each in times), *verdict(min(times[1:]) / times[0], 3)]

    header = [
        "Predicting one row",
        "voisin (µs)",
        "`n_jobs=-1` (µs)",
        "`n_jobs=None` (µs)",
        "Ratio to the faster",
        "Target",
    ]
    return table(header, [compare(*shape) for shape in [(1000, 4), (100_000, 8), (10_000, 64), (100_000, 128)]])


def shell_cost():
    def compare(name, count, width, queries, call):
        rows, queries = drawn(uniform, count, width, queries)()
        call(OURS, rows, queries)
        pairs = [
            (timed(lambda: voisin.Index(rows).query(queries, K))[0], timed(lambda: call(OURS, rows, queries))[0])
            for _ in range(3)
        ]
        bare, shell = np.min(pairs, axis=0)
        added = shell / bare - 1
        return [name, shape_of(rows), f"{bare:.3f}", f"{shell:.3f}", f"{added:+.0%}" + ", missed" * bool(added >= 0.1)]

    calls = [("`kneighbors`", distances()), ("`predict`", classify)]
    cases = [(name, *shape, call) for shape in [(500_000, 3, 500_000), (100_000, 64, 10_000)] for name, call in calls]
    return table(
        ["Fit, then", "Rows", "`Index` (s)", "Shell (s)", "Added (target 10%)"], [compare(*case) for case in cases]
    )


def imputer_memory():
    def peak(package, count):
        rows, _ = own_queries(with_gaps, count, 7)()
        tracemalloc.start()
        impute(package, rows, None)
        megabytes = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        return f"{megabytes:,.0f} MB"

    impute(OURS, *own_queries(with_gaps, 100, 7)())
    return (
        f"On 20,000 × 7 the imputer allocates at most {peak(OURS, 20_000)}, and scikit-learn's {peak(THEIRS, 20_000)}."
    )


def report():
    parts = races("Call", JOBS), imputer_memory(), races("Metric", METRICS), one_row_at_a_time(), shell_cost()
    return "\n\n".join(parts)
