"""Search structures. Each knows a metric only by its formula and flags, and none imports another."""

from typing import Protocol

from voisin._core.arrays import Floats
from voisin._core.collector import Question


class Structure(Protocol):
    """Holds points, and never changes once it is built, so any number of threads may search it."""

    def search(self, queries: Floats, question: Question, threads: int) -> None:
        """Answer `question` for C-ordered, finite queries of the right width."""

    def take(self, ids: slice) -> Floats:
        """The coordinates of the points with these ids."""
