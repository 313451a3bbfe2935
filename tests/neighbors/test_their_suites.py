"""Scikit-learn's own tests, loaded from its installed package so that their imports give them our classes.

Nothing in scikit-learn is patched: t-SNE, Isomap and the rest keep their own neighbours, and are handed our graphs.
"""

import builtins
import importlib.util
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import voisin
from voisin import neighbors
from voisin.neighbors._base import KNeighborsMixin
from voisin.neighbors._graphs import check_precomputed

SUITES = {
    "sklearn.impute.tests.test_knn": {},
    "sklearn.neighbors.tests.test_graph": {},
    "sklearn.neighbors.tests.test_kde": {
        "test_kde_score": "It is empty.",
    },
    "sklearn.neighbors.tests.test_lof": {},
    "sklearn.neighbors.tests.test_neighbors": {
        "test_auto_algorithm": "It pins which private method `auto` picks.",
        "test_is_sorted_by_data": "It tests a private function of theirs, and nothing of ours.",
        "test_k_and_radius_neighbors_duplicates": "It pins which of three equal rows wins a tie.",
        "test_neighbors_validate_parameters": "It pins that haversine refuses 3 columns in `predict`; we do in `fit`.",
        "test_kneighbors_brute_backend": "It compares their two backends, and we have one.",
        "test_radius_neighbors_brute_backend": "It compares their two backends, and we have one.",
    },
    "sklearn.neighbors.tests.test_neighbors_pipeline": {},
    "sklearn.neighbors.tests.test_neighbors_tree": {
        "test_neighbors_heap": "It tests their private heap.",
        "test_node_heap": "It tests their private heap.",
        "test_simultaneous_sort": "It tests their private sort.",
    },
    "sklearn.neighbors.tests.test_ball_tree": {
        "test_ball_tree_numerical_consistency": "It pins the float32 output of a private class.",
        "test_kernel_density_numerical_consistency": "It pins the float32 output of a private class.",
        "test_BallTree_is_BallTree64_subclass": "It pins a private base class.",
    },
    "sklearn.neighbors.tests.test_kd_tree": {
        "test_kd_tree_numerical_consistency": "It pins the float32 output of a private class.",
        "test_kernel_density_numerical_consistency": "It pins the float32 output of a private class.",
        "test_KDTree_is_KDTree64_subclass": "It pins a private base class.",
    },
}
"""Each suite, with the tests that are left out and why."""

_PUBLIC = {name: getattr(neighbors, name) for name in neighbors.__all__}
_OURS = {
    **_PUBLIC,
    **{f"{tree}{bits}": _PUBLIC[tree] for tree in ("BallTree", "KDTree") for bits in (32, 64)},
    "KNNImputer": voisin.KNNImputer,
    "KNeighborsMixin": KNeighborsMixin,
    "_check_precomputed": check_precomputed,
    "neighbors": SimpleNamespace(**_PUBLIC),  # a copy, because one suite assigns to it
}

# The suites were written for scikit-learn's settings, under which a warning is no error.
pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(params=[np.float32, np.float64])
def global_dtype(request):
    return request.param


@pytest.fixture
def global_random_seed():
    return 42


def _import_ours(name, globals=None, locals=None, fromlist=(), level=0):
    module = builtins.__import__(name, globals, locals, fromlist, level)
    if not (name.startswith("sklearn") and fromlist):
        return module
    return SimpleNamespace(**{each: _OURS[each] if each in _OURS else getattr(module, each) for each in fromlist})


def _load(suite):
    name = f"swapped_{suite.rpartition('.')[2]}"
    spec = importlib.util.spec_from_file_location(name, importlib.util.find_spec(suite).origin)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    module.__builtins__ = {**vars(builtins), "__import__": _import_ours}
    spec.loader.exec_module(module)
    return vars(module)


def _with_listed_cases(test):
    """Pytest wants cases in a collection, and some suites give an iterator."""
    test.pytestmark = [
        pytest.mark.parametrize(mark.args[0], list(mark.args[1]), **mark.kwargs).mark
        if mark.name == "parametrize"
        else mark
        for mark in getattr(test, "pytestmark", [])
    ]
    return test


_LOADED = {suite: _load(suite) for suite in SUITES}
for _suite, _names in _LOADED.items():
    for _name in sorted(_names.keys() - SUITES[_suite].keys()):
        if _name.startswith("test_"):
            globals()[f"{_suite.rpartition('.')[2]}__{_name.removeprefix('test_')}"] = _with_listed_cases(_names[_name])


@pytest.mark.parametrize("suite", SUITES)
def test_the_suite_has_our_classes_and_none_of_theirs(suite):
    swapped = _LOADED[suite].keys() & _OURS.keys()
    assert swapped
    assert all(_LOADED[suite][name] is _OURS[name] for name in swapped)
