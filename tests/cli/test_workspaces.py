"""The tests of split-K's workspaces, on a driver that has streams and graphs but no GPU."""

import os
import subprocess
from pathlib import Path

import pytest
from conftest import PREFIX
from mock_driver import build_mock_driver


def test_launches_that_may_overlap_never_share_a_workspace(tmp_path):
    if "IRON_BUILD" not in os.environ:
        pytest.skip("IRON_BUILD does not name a build")
    tests = Path(os.environ["IRON_BUILD"]) / "tests" / "iron_tests"
    done = subprocess.run(
        [tests, "--gtest_filter=On/Workspaces.*/cuda"],
        env=os.environ | {"LD_LIBRARY_PATH": str(build_mock_driver(PREFIX, tmp_path))},
        capture_output=True,
        text=True,
        check=False,
    )
    if "NVRTC was not found" in done.stdout:
        pytest.skip("NVRTC is not installed")
    assert (done.returncode, "SKIPPED" in done.stdout) == (0, False), done.stdout + done.stderr
    assert "[       OK ]" in done.stdout
