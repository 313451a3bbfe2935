"""From a raw table to rows of numbers: what each column holds, how it is scaled, how it is encoded."""

from voisin.table.columns import Column, Kind, Layout, Table
from voisin.table.encoder import Encoder, FeatureWeights
from voisin.table.reading import read_like, read_table
from voisin.table.scaling import SCALINGS

__all__ = [
    "SCALINGS",
    "Column",
    "Encoder",
    "FeatureWeights",
    "Kind",
    "Layout",
    "Table",
    "read_like",
    "read_table",
]
