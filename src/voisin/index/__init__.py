"""The public search interface: checks, ids, batches and the choice of a structure."""

from voisin.index.index import Index
from voisin.index.planner import Plan

__all__ = ["Index", "Plan"]
