"""The comparison with Apple, where a mock stands for its compiler and `cpu` for its GPU."""

import os
import sys

import pytest
from conftest import HERE, REPOSITORY, iron

pytestmark = pytest.mark.usefixtures("sim")


def test_it_prints_each_difference():
    done = iron(
        REPOSITORY,
        "-p",
        "against_apple",
        "-p",
        "no:cacheprovider",
        HERE / "metal" / "test_metal_dialect.py",
        "-k",
        "goto or literals",
        program=(sys.executable, "-m", "pytest"),
        PYTHONPATH=HERE / "metal",
        IRON_APPLE_DEVICE="cpu",
        PATH=f"{REPOSITORY / 'tests' / 'apple'}:{os.environ['PATH']}",
    )
    assert done.returncode == 1
    assert "Apple accepts it, and Iron refuses it" in done.stdout
    assert "1 differences in 1 files and 1 launches" in done.stdout
