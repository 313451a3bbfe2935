"""Whether this machine can search on a GPU."""

from importlib.util import find_spec

import pytest


def _has_gpu():
    if not (find_spec("torch") and find_spec("triton")):
        return False
    import torch

    return torch.cuda.is_available()


HAS_GPU = _has_gpu()
needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="needs an NVIDIA GPU and the [cuda] extra")
