"""Ways to search, with their settings. `Index` takes one of these objects, or its name."""

from voisin.index.methods import KDTree, Method, Scan

__all__ = ["KDTree", "Method", "Scan"]
