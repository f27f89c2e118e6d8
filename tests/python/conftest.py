"""These test the installed package: scripts/test-python builds and installs it first."""

import contextlib
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import iron

HERE = Path(__file__).parent
KERNELS = HERE / "kernels"
PREFIX = Path(iron.__file__).parent / "_prefix"
COMMAND = PREFIX.parents[1] / "bin" / "iron"

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # JAX would take most of a GPU's memory.

# Where Triton is not installed, the folder of its tests would pass for it.
if not getattr(importlib.util.find_spec("triton"), "origin", None):
    sys.modules["triton"] = None
    collect_ignore = ["triton"]

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def pytest_configure(config):
    config.addinivalue_line("markers", "oldest: also runs on the oldest Triton that Iron supports")


def pytest_collection_modifyitems(items):
    try:
        with iron.device("sim"):
            return
    except iron.Error as reason:
        for item in items:
            if {"sim", "rows"} & set(item.fixturenames):
                item.add_marker(pytest.mark.skip(reason=str(reason)))


@pytest.fixture
def sim():
    """The test needs Iron's Metal compiler."""


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request):
    torch.manual_seed(0)
    return request.param


@pytest.fixture(params=["cpu", "sim", "sim:sm_90", pytest.param("cuda", marks=needs_gpu)])
def backend(request):
    """Return the name of the device on which the test's operations then run."""
    torch.manual_seed(0)
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(
                torch.device("cuda") if request.param == "cuda" else iron.device(request.param)
            )
        except iron.Error as reason:
            pytest.skip(str(reason))
        yield request.param


@pytest.fixture(scope="session")
def rows():
    return iron.load(KERNELS / "rows.metal")


@pytest.fixture(scope="session")
def vectors():
    if not shutil.which("cmake") or not shutil.which("ninja"):
        pytest.skip("building C++ kernels needs CMake and Ninja")
    return iron.load(KERNELS / "vectors.cpp")


def run(*command, cwd=None, **options):
    """Return what a command prints, which must succeed."""
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def python(code, **options):
    return run(sys.executable, "-c", code, **options)


def line_of(file, text):
    lines = (KERNELS / file).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)
