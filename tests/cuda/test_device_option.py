"""Asking for a GPU that cannot serve is a clear error."""

import os
import subprocess
import sys

import pytest
from hardware import needs_gpu

import voisin

ROWS = [[0.0], [4.0], [9.0]]


@pytest.mark.parametrize("device", ["gpu", "cuda:", "cuda:-1", "cuda:01", "CUDA", 0, None])
def test_an_unknown_device_is_named(device):
    with pytest.raises(ValueError, match=f"device must be .* not {device!r}"):
        voisin.Index(ROWS, device=device)


def test_a_metric_that_products_do_not_bound_is_refused():
    with pytest.raises(ValueError, match=r"'inner_product', without weights, not by Manhattan"):
        voisin.Index(ROWS, "manhattan", device="cuda")


def test_a_method_that_needs_the_cpu_is_refused():
    with pytest.raises(ValueError, match="method='kdtree' does not run on device='cuda'"):
        voisin.Index(ROWS, method="kdtree", device="cuda")


def test_device_memory_is_a_positive_number_of_bytes():
    with pytest.raises(ValueError, match="device_memory must be at least 1"):
        voisin.methods.Scan(device_memory=0)


@pytest.mark.parametrize("library", ["torch", "triton"])
def test_a_missing_library_gives_the_install_command(monkeypatch, library):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ImportError, match=rf'needs .*{library}.*pip install "\.\[cuda\]"'):
        voisin.Index(ROWS, device="cuda")


@pytest.mark.parametrize("model", [voisin.Classifier, voisin.Regressor])
def test_models_hand_the_device_to_their_index(monkeypatch, model):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match="device='cuda:1' needs torch"):
        model(device="cuda:1").fit(ROWS, [0, 1, 1])


@needs_gpu
def test_a_gpu_that_is_not_there_is_named():
    with pytest.raises(RuntimeError, match=r"'cuda:99' was asked for, but the number of NVIDIA GPUs found is"):
        voisin.Index(ROWS, device="cuda:99")


@needs_gpu
def test_with_the_libraries_but_no_gpu_the_error_says_so():
    program = "import voisin; voisin.Index([[0]], device='cuda')"
    hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    result = subprocess.run([sys.executable, "-c", program], env=hidden, capture_output=True, text=True)
    assert "the number of NVIDIA GPUs found is 0" in result.stderr
