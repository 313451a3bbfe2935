"""Exact k nearest neighbours: search vectors with `Index`, predict with `Classifier` and `Regressor`.

Names load on first use, so that `Index` needs neither scikit-learn nor a dataframe library.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from voisin import methods, metrics, neighbors
    from voisin._core.neighborhoods import Neighborhoods
    from voisin.index import Index, Plan
    from voisin.models import Classifier, Regressor
    from voisin.neighbors._imputer import KNNImputer

__all__ = ["Classifier", "Index", "KNNImputer", "Neighborhoods", "Plan", "Regressor", "methods", "metrics", "neighbors"]

_HOMES = {
    "Classifier": "voisin.models",
    "Index": "voisin.index",
    "KNNImputer": "voisin.neighbors._imputer",
    "Neighborhoods": "voisin._core.neighborhoods",
    "Plan": "voisin.index",
    "Regressor": "voisin.models",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("voisin")
    if name not in __all__:
        raise AttributeError(f"module 'voisin' has no attribute {name!r}")
    value = getattr(import_module(_HOMES[name]), name) if name in _HOMES else import_module(f"voisin.{name}")
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return __all__
