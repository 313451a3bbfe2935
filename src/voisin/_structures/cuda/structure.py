"""The GPU scan as `Index` sees it: each batch of queries meets one slab of rows after another.

The slabs that fit stay on the card, and the others are uploaded again for each batch. The collector's limits
carry over from slab to slab, so later slabs add few rows.
"""

import threading
from functools import partial
from typing import Any

import numpy as np
import torch

from voisin._core.arrays import Floats, Ints
from voisin._core.collector import Question
from voisin._core.copies import count_earlier_copies
from voisin._core.exact import ExactKeys
from voisin._core.points import Points
from voisin._jit.pool import available_threads, run_in_chunks
from voisin._structures import cuda
from voisin._structures.cuda import delivery
from voisin._structures.cuda.bound import fit_coder
from voisin._structures.cuda.shortlist import Shortlist, shortlists
from voisin._structures.cuda.storage import ENCODED_VALUES, TILE_ROWS, Slab, bytes_per_row, load_batch, load_slab
from voisin.metrics.base import KeyForm, Metric

# A batch has 8 bytes of bounds for each seat and tile, so these two make 256 MiB.
_MOST_SEATS = 2**12
_MOST_SLAB_ROWS = 2**20
_MOST_HELD = 2**22  # neighbours in a batch's collector, at 32 bytes each
_FREE_SHARE = 0.75  # of the card's free memory for rows, by default: searches and the program need some too
_FEWEST_STREAMED_SLABS = 4  # in the memory allowed: all but one of them can stay on the card
_LEAST_VALUES_PER_CHUNK = 2**20  # fewer exact terms are not worth waking a thread for

# One search fills the card, so callers lose little by taking turns, and need only one working set.
_turn = threading.Lock()


class CudaScan:
    def __init__(self, points: Points, metric: Metric, threads: int, device: str, memory: int | None) -> None:
        self._points, self._metric, self._asked_for = points, metric, (device, memory)
        coder = fit_coder(points, of_gaps=metric.key_form is KeyForm.SQUARED_GAPS)
        self._coder = coder._replace(centre=torch.tensor(coder.centre, device=device))
        self._device = self._coder.centre.device
        copies = count_earlier_copies(points.values, threads)
        self._copies = np.zeros(len(points.values), np.int32) if copies is None else copies
        with torch.cuda.device(self._device), _turn:
            fitting = (memory or int(_FREE_SHARE * _free_bytes())) // bytes_per_row(points)
            self._spans, staying = _divide(len(points.values), fitting)
            self._resident = [self._load(span, threads) for span in self._spans[:staying]]
            torch.cuda.current_stream().synchronize()  # callers may search on other streams

    def __reduce__(self) -> tuple[Any, ...]:
        return cuda.build, (self._points, self._metric, available_threads(), *self._asked_for)

    def take(self, ids: slice) -> Floats:
        return self._points.take(ids)

    def search(self, queries: Floats, question: Question, threads: int) -> None:
        seats = max(1, min(_MOST_SEATS, _MOST_HELD // (question.k + 1), ENCODED_VALUES // queries.shape[1]))
        for first in range(0, len(queries), seats):
            with torch.cuda.device(self._device), _turn:
                self._answer(queries, np.arange(first, min(first + seats, len(queries))), question, threads)

    def _answer(self, queries: Floats, numbers: Ints, question: Question, threads: int) -> None:
        collector = question.collector(len(numbers))
        exact = ExactKeys(self._points, self._metric.formula, queries, numbers, collector)
        delivery.begin(collector, numbers)
        batch = load_batch(queries[numbers[0] : numbers[-1] + 1], self._coder, threads)
        for number, span in enumerate(self._spans):
            for found in shortlists(batch, self._slab(number, threads), self._coder, question.k, collector.limits):
                _deliver(exact, found, span.start, span is self._spans[-1], threads)

    def _slab(self, number: int, threads: int) -> Slab:
        return self._resident[number] if number < len(self._resident) else self._load(self._spans[number], threads)

    def _load(self, span: slice, threads: int) -> Slab:
        return load_slab(self._points, self._copies, span, self._coder, threads)


def _deliver(exact: ExactKeys, found: Shortlist, first_id: int, is_last: bool, threads: int) -> None:
    work = partial(delivery.deliver, exact, found.seats, found.offsets, found.rows + first_id, is_last)
    chunks = 1 + len(found.rows) * exact.queries.shape[1] // _LEAST_VALUES_PER_CHUNK
    run_in_chunks(work, len(found.seats), -(-len(found.seats) // chunks), threads)


def _free_bytes() -> int:
    """What the driver has free, and what PyTorch holds unused."""
    return int(torch.cuda.mem_get_info()[0] + torch.cuda.memory_reserved() - torch.cuda.memory_allocated())


def _divide(count: int, fitting: int) -> tuple[list[slice], int]:
    """Equal slabs for `count` rows, and how many of them can stay on a card that holds `fitting` rows."""
    most = count if count <= fitting else max(fitting // _FEWEST_STREAMED_SLABS, TILE_ROWS)
    size = -(-count // -(-count // min(most, _MOST_SLAB_ROWS)))
    spans = [slice(first, first + size) for first in range(0, count, size)]
    return spans, len(spans) if count <= fitting else max(0, fitting // size - 1)
