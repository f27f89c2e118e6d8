"""SIMD-group functions have the same active lanes on every device, however the lanes part."""

import os

import numpy as np
import pytest
from conftest import HERE, iron
from divergent_programs import make

FIRST, COUNT = map(int, os.environ.get("IRON_TEST_SEEDS", "0,2").split(","))
PROGRAMS = 16


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_random_programs_match_a_model_with_masks(tmp_path, where, seed):
    with_matrix = seed % 2
    threads = 96 if with_matrix else 83
    start = np.random.default_rng(seed).integers(0, 2**32, threads, np.uint32)
    cases, expected = make(seed, PROGRAMS, start)
    (tmp_path / "cases.h").write_text(cases)
    np.save(tmp_path / "start.npy", start)
    np.save(tmp_path / "expected.npy", expected)
    flags = f"--groups {PROGRAMS} --group-size {threads} -I . -D WITH_MATRIX={with_matrix}"
    flags += f" --buffer start=start.npy --expect out=expected.npy --device {where}"
    done = iron(tmp_path, "run", HERE / "metal" / "divergent.metal", "divergent", *flags.split())
    assert done.returncode == 0, done.stdout + done.stderr
