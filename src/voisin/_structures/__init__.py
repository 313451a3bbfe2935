"""Search structures. Each knows a metric only by its formula and flags, and none imports another."""

from typing import Protocol

from voisin._core.arrays import Floats
from voisin._core.collector import Question
from voisin._core.sparse import SparseMatrix


class Structure(Protocol):
    """Holds points. Any number of threads may search it at once."""

    def search(self, queries: Floats | SparseMatrix, question: Question, threads: int) -> None:
        """Answer `question` for checked queries, which are sparse if the points are, and otherwise C-ordered."""

    def take(self, ids: slice) -> Floats | SparseMatrix:
        """The coordinates of the points with these ids."""
