"""The path to a GPU, on a machine that has none."""

import os
import runpy
import subprocess
import sys

import pytest
from conftest import HERE, PREFIX


def test_a_gpus_arrays_are_checked_launched_and_captured(tmp_path):
    build = runpy.run_path(str(HERE.parent / "cli" / "mock_driver.py"))["build_mock_driver"]
    folders = [str(build(PREFIX, tmp_path)), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    done = subprocess.run(
        [sys.executable, HERE / "on_mock_gpu.py"],
        env=os.environ | {"LD_LIBRARY_PATH": os.pathsep.join(folders), "MOCK_GPUS": "2"},
        capture_output=True,
        text=True,
        check=False,
    )
    if "NVRTC was not found" in done.stderr:
        pytest.skip("NVRTC is not installed")
    assert (done.returncode, done.stdout) == (0, "launched\n"), done.stderr
