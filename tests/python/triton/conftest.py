"""Triton's kernels run through Iron in each of these tests.

This folder is not a package, so that it does not hide Triton. Its files therefore need names that
none in the folder above has.
"""

import pytest
import torch

import iron
import iron.triton

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.fixture(scope="session", autouse=True)
def triton_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRITON_CACHE_DIR", str(tmp_path_factory.mktemp("triton")))
        yield


@pytest.fixture(autouse=True)
def enabled():
    torch.manual_seed(0)
    with iron.triton.enable():
        yield


@pytest.fixture(params=["cpu", "sim", "sim:sm_90", "cuda"])
def device(request):
    """Kernels run on each of Iron's devices. The value is where PyTorch must put their tensors."""
    if request.param == "cuda":
        if not torch.cuda.is_available():
            pytest.skip("there is no GPU")
        yield "cuda"
        return
    with iron.device(request.param):
        yield "cpu"


@pytest.fixture
def checker():
    """Kernels run on `sim` alone, which is the quickest to compile for."""
    with iron.device("sim"):
        yield


@pytest.fixture(params=[pytest.param("cuda", marks=needs_gpu)])
def gpu():
    """The test needs a GPU, and has `cuda` in its name."""
    return "cuda"
