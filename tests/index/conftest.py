import pytest

import voisin

WAYS = {"scan": {"method": "scan"}, "kdtree": {"method": "kdtree"}}
UNSUPPORTED = {"kdtree": {"inner_product"}}


@pytest.fixture(params=WAYS)
def build(request):
    """Builds an index in each of the ways that must agree. A number as the metric stands for Minkowski's p."""

    def build(rows, metric="euclidean", **options):
        if metric in UNSUPPORTED.get(request.param, ()):
            pytest.skip(f"{request.param} does not search by {metric}")
        metric = metric if isinstance(metric, str) else voisin.metrics.Minkowski(p=metric)
        return voisin.Index(rows, metric=metric, **WAYS[request.param], **options)

    return build
