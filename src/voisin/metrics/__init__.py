"""Distances between rows. `Index` takes one of these objects, or its name."""

from voisin._core.checks import choose
from voisin.metrics.base import Metric
from voisin.metrics.cosine import Cosine
from voisin.metrics.inner_product import InnerProduct
from voisin.metrics.minkowski import Chebyshev, Euclidean, Manhattan, Minkowski

__all__ = ["Chebyshev", "Cosine", "Euclidean", "InnerProduct", "Manhattan", "Metric", "Minkowski", "resolve"]

_BY_NAME: dict[str, Metric] = {
    "euclidean": Euclidean(),
    "manhattan": Manhattan(),
    "chebyshev": Chebyshev(),
    "cosine": Cosine(),
    "inner_product": InnerProduct(),
}


def resolve(metric: str | Metric) -> Metric:
    """The metric with this name, or the metric itself."""
    return metric if isinstance(metric, Metric) else choose("metric", metric, _BY_NAME)
