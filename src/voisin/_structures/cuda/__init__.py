"""The scan on an NVIDIA GPU, which narrows the rows down in three steps and leaves the last word to the CPU.

1. Tensor cores multiply float16 codes of all rows and queries. For each query, only the least lower bound and
   the least upper bound in each *tile* of 128 rows are kept. The k-th of the upper bounds is a limit.
2. The few tiles whose lower bound is within a query's limit are multiplied again, to list the rows that are.
3. Those rows get float64 keys, summed in any order. That leaves k rows, and whatever ties with them.

The CPU gives the survivors their exact keys and collects them, as it does for every other structure.
PyTorch and Triton are optional, so only `build` imports the modules that need them.
"""

from importlib.util import find_spec

from voisin._core.points import Points
from voisin._structures import Structure
from voisin.metrics import Metric

_INSTALL = 'In a clone of voisin, run: pip install ".[cuda]"'
_OLDEST_CAPABILITY = (8, 0)  # Ampere, the oldest that Triton supports


def build(points: Points, metric: Metric, threads: int, device: str, memory: int | None) -> Structure:
    """A scan on `device`, such as "cuda:1", that keeps at most `memory` bytes of rows there."""
    _require(device)
    from voisin._structures.cuda.structure import CudaScan

    return CudaScan(points, metric, threads, device, memory)


def _require(device: str) -> None:
    if missing := [name for name in ("torch", "triton") if not find_spec(name)]:
        raise ImportError(f"device={device!r} needs {' and '.join(missing)}. {_INSTALL}")
    import torch

    if torch.version.cuda is None:
        raise RuntimeError(
            f"device={device!r} needs a CUDA build of torch, and {torch.__version__} is not one: uninstall it. "
            + _INSTALL
        )
    count = torch.cuda.device_count()
    if int(device.partition(":")[2] or 0) >= count:
        raise RuntimeError(f"device={device!r} was asked for, but the number of NVIDIA GPUs found is {count}.")
    if (capability := torch.cuda.get_device_capability(device)) < _OLDEST_CAPABILITY:
        raise RuntimeError(
            f"device={device!r} has compute capability {capability}, and {_OLDEST_CAPABILITY} is needed."
        )
