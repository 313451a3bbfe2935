"""Every public name of `sklearn.neighbors`, searching through `voisin.Index`.

`NearestCentroid` and `NeighborhoodComponentsAnalysis` search nothing, so they are scikit-learn's own classes.
docs/scikit-learn.md lists where the others differ from theirs.

Examples
--------
>>> from voisin.neighbors import KNeighborsClassifier
>>> KNeighborsClassifier(n_neighbors=1).fit([[0], [10]], ["low", "high"]).predict([[2]])
array(['low'], dtype='<U4')
"""

from sklearn.neighbors import NearestCentroid, NeighborhoodComponentsAnalysis

from voisin.neighbors._classifiers import KNeighborsClassifier, RadiusNeighborsClassifier
from voisin.neighbors._density import KernelDensity
from voisin.neighbors._graphs import sort_graph_by_row_values
from voisin.neighbors._metrics import VALID_METRICS, VALID_METRICS_SPARSE
from voisin.neighbors._outliers import LocalOutlierFactor
from voisin.neighbors._regressors import KNeighborsRegressor, RadiusNeighborsRegressor
from voisin.neighbors._trees import BallTree, KDTree
from voisin.neighbors._unsupervised import (
    KNeighborsTransformer,
    NearestNeighbors,
    RadiusNeighborsTransformer,
    kneighbors_graph,
    radius_neighbors_graph,
)

__all__ = [
    "VALID_METRICS",
    "VALID_METRICS_SPARSE",
    "BallTree",
    "KDTree",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
    "KernelDensity",
    "LocalOutlierFactor",
    "NearestCentroid",
    "NearestNeighbors",
    "NeighborhoodComponentsAnalysis",
    "RadiusNeighborsClassifier",
    "RadiusNeighborsRegressor",
    "RadiusNeighborsTransformer",
    "kneighbors_graph",
    "radius_neighbors_graph",
    "sort_graph_by_row_values",
]
