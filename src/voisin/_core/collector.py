"""What a structure needs of whoever gathers its results. Collectors alone know of ties and self-exclusion."""

from typing import Protocol

from voisin._core.arrays import Floats
from voisin._jit.memory import Pointer

LARGEST_OFFER = 64  # the bits of a mask


class Sink(Protocol):
    """Takes the rows that are within a limit."""

    @property
    def limits(self) -> Floats:
        """For each seat, the worst key that is still wanted. NaN, which nothing is within, marks it empty."""

    def offer(self, seat: int, keys: Pointer, ids: Pointer, lanes: int) -> None:
        """Consider the rows at the set bits of `lanes`. No row may be offered twice.

        `keys` is read in whole vectors of `LANES`.
        """


class Collector(Sink, Protocol):
    @property
    def wanted(self) -> int:
        """Of rows at one distance, only this many with the lowest ids can matter."""

    def begin(self, seat: int, query: int) -> None:
        """Give a seat to the query with this number, and forget what the seat held."""

    def tighten(self, seat: int) -> None:
        """Make the seat's limit as tight as the rows offered so far allow."""

    def finish(self, seat: int) -> None:
        """Write the answer to the seat's query."""


class Question(Protocol):
    """What is asked of a batch of queries, and where the answers go."""

    @property
    def k(self) -> int:
        """How many neighbours a seat has to hold: 0 if they go straight to the answer."""

    def collector(self, seats: int) -> Collector:
        """A collector for one thread's use."""
