"""The CPU's part: shortlisted rows get their exact keys. Threads share a collector, but never a seat."""

from voisin._core.arrays import Ints
from voisin._core.collector import Collector
from voisin._core.exact import ExactKeys
from voisin._jit import kernel
from voisin._jit.memory import pointer


@kernel
def begin(collector: Collector, numbers: Ints) -> None:
    for seat in range(len(numbers)):
        collector.begin(seat, numbers[seat])


@kernel
def deliver(exact: ExactKeys, seats: Ints, offsets: Ints, ids: Ints, is_last: bool, start: int, stop: int) -> None:
    for place in range(start, stop):
        seat, first = seats[place], offsets[place]
        exact.deliver(seat, pointer(ids, first), offsets[place + 1] - first)
        if is_last:
            exact.collector.finish(seat)
        else:
            exact.collector.tighten(seat)
