"""A query that tries its own cluster first still gets the right answer when its neighbours lie in others."""

import numpy as np
import oracle
import pytest
import terrains

from voisin import Index, metrics
from voisin._core.points import Points
from voisin._structures.scan import find_clusters


@pytest.mark.parametrize(
    ("terrain", "expected"),
    [(terrains.gaussian, 0), (terrains.grid, 0), (terrains.far_clusters, 3), (terrains.tight_clusters, 30)],
)
def test_clusters_are_found_where_they_stand_apart(terrain, expected):
    survey = find_clusters(Points(terrain(np.random.default_rng(0), 5000, 40)), metrics.Euclidean())
    assert (len(survey.centres) if survey else 0) == expected


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_queries_all_the_way_from_one_cluster_to_another(metric):
    rng = np.random.default_rng(0)
    centres = 10 * rng.normal(size=(4, 30))
    rows = centres[rng.choice(4, 5000, p=[0.5, 0.3, 0.19, 0.01])] + rng.normal(size=(5000, 30))
    rows[::7] = rows[3]
    assert find_clusters(Points(rows), metrics.Euclidean())
    steps = np.concatenate([np.linspace(-1, 2, 31), np.linspace(0.47, 0.53, 31)])[:, None]
    queries = np.concatenate([centres[0] + steps * (centres[end] - centres[0]) for end in (1, 3)])
    index, everything = Index(rows, metric, "scan"), oracle.distances(rows, queries, metric)
    for k in (1, 10, 60, 2000):
        oracle.assert_same(index.query(queries, k), oracle.nearest(everything, k))
    radii = np.sort(everything, axis=1)[:, 60]
    oracle.assert_same(index.query_radius(queries, radii), oracle.within(everything, radii))
