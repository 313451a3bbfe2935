import pytest
from hardware import needs_gpu

import voisin

WAYS = {"scan": {"method": "scan"}, "kdtree": {"method": "kdtree"}, "cuda": {"device": "cuda"}}
UNSUPPORTED = {"kdtree": {"inner_product"}, "cuda": {"manhattan", "chebyshev", 3, 1.5, 0.5, 1.7}}


@pytest.fixture(params=[pytest.param(way, marks=[needs_gpu] * (way == "cuda")) for way in WAYS])
def build(request):
    """Builds an index in each of the ways that must agree. A number as the metric stands for Minkowski's p."""

    def build(rows, metric="euclidean", **options):
        if metric in UNSUPPORTED.get(request.param, ()):
            pytest.skip(f"{request.param} does not search by {metric}")
        metric = metric if isinstance(metric, str) else voisin.metrics.Minkowski(p=metric)
        return voisin.Index(rows, metric=metric, **WAYS[request.param], **options)

    return build
