"""The plan follows from how the rows are spread, not from how many columns they have."""

import numpy as np
import oracle
import pytest
import terrains

from voisin import Index, methods


def on_a_plane(rng, count, width):
    return rng.normal(size=(count, 2)) @ rng.normal(size=(2, width))


@pytest.mark.parametrize(
    ("terrain", "count", "width", "method"),
    [
        (terrains.gaussian, 50, 2, "scan"),
        (terrains.gaussian, 20_000, 3, "kdtree"),
        (terrains.gaussian, 20_000, 16, "scan"),
        (terrains.gaussian, 20_000, 200, "scan"),
        (on_a_plane, 20_000, 200, "kdtree"),
        (terrains.duplicates, 20_000, 16, "kdtree"),
        (terrains.far_clusters, 20_000, 5, "kdtree"),
    ],
)
def test_clear_cases(terrain, count, width, method):
    plan = Index(terrain(np.random.default_rng(0), count, width)).plan
    assert plan.method == method
    assert "rows" in plan.reason


@pytest.mark.parametrize("terrain", terrains.ALL)
@pytest.mark.parametrize(("count", "width"), [(100, 6), (17_000, 7)])
def test_any_terrain_gets_a_plan_that_depends_on_nothing_else(terrain, count, width):
    rows, queries = terrains.rows_and_queries(terrain, count, 5, width)
    index = Index(rows, threads=1)
    assert index.plan == Index(rows, threads=3).plan
    oracle.assert_same(index.query(queries, 3), oracle.nearest(oracle.distances(rows, queries), 3))


def test_a_metric_that_boxes_do_not_bound_is_scanned():
    assert Index(terrains.gaussian(np.random.default_rng(0), 5000, 2), metric="inner_product").plan.method == "scan"


@pytest.mark.parametrize("leaf_size", [1, 5, 100, 10**30])
def test_a_method_object_carries_its_settings(leaf_size):
    rows, queries = terrains.rows_and_queries(terrains.grid, 3000, 20, 4)
    index = Index(rows, method=methods.KDTree(leaf_size=leaf_size))
    assert index.plan.method == "kdtree"
    oracle.assert_same(index.query(queries, 9), oracle.nearest(oracle.distances(rows, queries), 9))
