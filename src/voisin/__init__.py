"""Exact k nearest neighbours: search vectors with `Index`, predict with `Classifier` and `Regressor`.

Names load on first use, so that `Index` needs neither scikit-learn nor a dataframe library.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from voisin import methods, metrics, neighbors
    from voisin._core.neighborhoods import Neighborhoods
    from voisin.imputation import Imputer
    from voisin.index import Index, Plan
    from voisin.models import Classifier, Regressor
    from voisin.neighbors._imputer import KNNImputer
    from voisin.selection import FeatureSelector, diagnose, select_k
    from voisin.table import UnfamiliarWarning

__all__ = [
    "Classifier",
    "FeatureSelector",
    "Imputer",
    "Index",
    "KNNImputer",
    "Neighborhoods",
    "Plan",
    "Regressor",
    "UnfamiliarWarning",
    "diagnose",
    "methods",
    "metrics",
    "neighbors",
    "select_k",
]

_HOMES = {
    "Classifier": "voisin.models",
    "FeatureSelector": "voisin.selection",
    "Imputer": "voisin.imputation",
    "Index": "voisin.index",
    "KNNImputer": "voisin.neighbors._imputer",
    "Neighborhoods": "voisin._core.neighborhoods",
    "Plan": "voisin.index",
    "Regressor": "voisin.models",
    "UnfamiliarWarning": "voisin.table",
    "diagnose": "voisin.selection",
    "select_k": "voisin.selection",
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
