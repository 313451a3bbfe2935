"""The k-d tree (Bentley 1975), searched sixteen subtrees at a time.

Four levels of binary splits make one node. The node keeps the tight boxes of its sixteen children side by
side, so one pass of the metric's own formula bounds them all. A bound takes the same steps in the same order
as a key, on gaps that are no larger, so it never exceeds the key of a row in the box, even after rounding.

Rows are stored by column in the order of the leaves, and a leaf is scanned as vectors.
"""

from voisin._structures.kdtree.tree import DEFAULT_LEAF_SIZE, KDTree

__all__ = ["DEFAULT_LEAF_SIZE", "KDTree"]
