"""Models that predict a column of a raw table.

`predictor` does the work. The estimators are scikit-learn shells around it, and load on first use because
importing scikit-learn takes longer than a small prediction from the command line.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from voisin.models.estimators import Classifier, Regressor

__all__ = ["Classifier", "Regressor"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("voisin.models.estimators"), name)
