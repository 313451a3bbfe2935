"""Questions to ask before trusting a model: which k, which columns, and whether neighbours suit the data at all."""

from voisin.selection.curve import Curve, select_k
from voisin.selection.diagnosis import Diagnosis, diagnose
from voisin.selection.features import FeatureSelector

__all__ = ["Curve", "Diagnosis", "FeatureSelector", "diagnose", "select_k"]
