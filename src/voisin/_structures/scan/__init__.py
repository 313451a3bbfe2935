"""The scan: every query meets every row, through the cheapest arithmetic that can rule rows out.

A *screen* gives each pair a score, from which a lower bound on the key follows. Rows that the bound cannot
rule out go on a shortlist, and only those get their exact key. The int8 screen comes first, where the metric
allows. A query for which it passes too many rows starts again on the float32 screen, and failing that, on
exact keys throughout. All three give the same answer.

Rows in clusters that stand well apart get codes for each cluster, and a query tries its own cluster first.
"""

from voisin._structures.scan.clusters import find_clusters
from voisin._structures.scan.structure import Scan

__all__ = ["Scan", "find_clusters"]
