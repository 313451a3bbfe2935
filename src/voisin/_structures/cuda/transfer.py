"""Copies to the GPU. The bus is faster than one core can feed it, so threads stage pieces in pinned memory."""

import numpy as np
import torch

from voisin._core.arrays import Array
from voisin._jit.pool import run_in_chunks
from voisin._structures.cuda.bound import Tensor

_PIECE_BYTES = 2**22  # large enough to hide a call's overhead, small enough to stay in cache
_MOST_THREADS = 8  # these fill the bus, and each pins a piece


def upload(array: Array, device: torch.device, threads: int) -> Tensor:
    source = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    target = torch.empty(len(source), dtype=torch.uint8, device=device)
    stream = torch.cuda.current_stream(device)

    def copy(start: int, stop: int) -> None:
        with torch.cuda.stream(stream):
            staging = torch.empty(min(stop - start, _PIECE_BYTES), dtype=torch.uint8, device="cpu", pin_memory=True)
            for first in range(start, stop, _PIECE_BYTES):
                size = min(stop - first, _PIECE_BYTES)
                staging.numpy()[:size] = source[first : first + size]
                target[first : first + size].copy_(staging[:size])

    run_in_chunks(copy, len(source), _PIECE_BYTES, min(threads, _MOST_THREADS))
    return target.view(getattr(torch, array.dtype.name)).reshape(array.shape)
