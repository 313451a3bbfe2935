"""Distances between rows. `Index` takes one of these objects, or a name from `BY_NAME`."""

from voisin._core.checks import choose
from voisin.metrics.base import Metric
from voisin.metrics.binary import Dice, Hamming, Jaccard, RogersTanimoto, RussellRao, SokalMichener, SokalSneath, Yule
from voisin.metrics.cosine import Correlation, Cosine
from voisin.metrics.given import Custom, Precomputed
from voisin.metrics.haversine import Haversine
from voisin.metrics.incomplete import Gower, NanEuclidean
from voisin.metrics.inner_product import InnerProduct
from voisin.metrics.mahalanobis import Mahalanobis, StandardizedEuclidean
from voisin.metrics.minkowski import Chebyshev, Euclidean, Manhattan, Minkowski, SquaredEuclidean
from voisin.metrics.periodic import Periodic
from voisin.metrics.relative import BrayCurtis, Canberra

__all__ = [
    "BY_NAME",
    "BrayCurtis",
    "Canberra",
    "Chebyshev",
    "Correlation",
    "Cosine",
    "Custom",
    "Dice",
    "Euclidean",
    "Gower",
    "Hamming",
    "Haversine",
    "InnerProduct",
    "Jaccard",
    "Mahalanobis",
    "Manhattan",
    "Metric",
    "Minkowski",
    "NanEuclidean",
    "Periodic",
    "Precomputed",
    "RogersTanimoto",
    "RussellRao",
    "SokalMichener",
    "SokalSneath",
    "SquaredEuclidean",
    "StandardizedEuclidean",
    "Yule",
    "resolve",
]

BY_NAME: dict[str, Metric] = {
    "euclidean": Euclidean(),
    "l2": Euclidean(),
    "sqeuclidean": SquaredEuclidean(),
    "manhattan": Manhattan(),
    "cityblock": Manhattan(),
    "l1": Manhattan(),
    "minkowski": Minkowski(),
    "chebyshev": Chebyshev(),
    "seuclidean": StandardizedEuclidean(),
    "mahalanobis": Mahalanobis(),
    "cosine": Cosine(),
    "correlation": Correlation(),
    "inner_product": InnerProduct(),
    "haversine": Haversine(),
    "canberra": Canberra(),
    "braycurtis": BrayCurtis(),
    "hamming": Hamming(),
    "jaccard": Jaccard(),
    "dice": Dice(),
    "russellrao": RussellRao(),
    "sokalmichener": SokalMichener(),
    "rogerstanimoto": RogersTanimoto(),
    "sokalsneath": SokalSneath(),
    "yule": Yule(),
    "nan_euclidean": NanEuclidean(),
    "gower": Gower(),
    "precomputed": Precomputed(),
}


def resolve(metric: str | Metric) -> Metric:
    """The metric with this name, or the metric itself."""
    return metric if isinstance(metric, Metric) else choose("metric", metric, BY_NAME)
