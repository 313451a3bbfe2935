"""From a raw table to rows of numbers: what each column holds, how it is scaled, how it is encoded."""

from voisin.table.columns import Column, Kind, Layout, Table
from voisin.table.encoder import Encoder, Features, FeatureWeights
from voisin.table.reading import Kinds, find_columns, read_like, read_table
from voisin.table.scaling import SCALINGS, present
from voisin.table.sources import open_source
from voisin.table.surprises import Familiar, UnfamiliarWarning, warn_of
from voisin.table.survey import surveyed

__all__ = [
    "SCALINGS",
    "Column",
    "Encoder",
    "Familiar",
    "FeatureWeights",
    "Features",
    "Kind",
    "Kinds",
    "Layout",
    "Table",
    "UnfamiliarWarning",
    "find_columns",
    "open_source",
    "present",
    "read_like",
    "read_table",
    "surveyed",
    "warn_of",
]
