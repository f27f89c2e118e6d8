"""Seeded random kernels against NumPy. `IRON_TEST_SEEDS=FIRST,COUNT` runs others."""

import os
import random
import runpy

import numpy as np
import pytest
import torch
import triton
import triton.language as tl
from numpy_language import Language, Memory, Pointer, Undefined
from random_kernels import SCALARS, random_kernel, random_scalars

FIRST, COUNT = map(int, os.environ.get("IRON_TEST_SEEDS", "0,8").split(","))
LAUNCHES = 4
ATTEMPTS = 12
MIDDLE = 1 << 17
"""Tensors start about here in their storage, and as much follows."""


def jit(function):
    """Iron alone then tells one launch from another."""
    return triton.jit(function, do_not_specialize=["x", "y", "out", *SCALARS])


def defined_launches(draw, source, sides):
    """Yield a grid, storages, the tensors' places in them, scalars, and their results."""
    language = Language()
    names = {"tl": language, "jit": lambda function: function}
    exec(source, names)
    multiplies = "tl.dot" in source
    dtype = draw.choice(
        ["float16"] * 4 + ["float32"] + ([] if multiplies else ["float32"] * 3 + ["int8"])
    )
    numbers = np.random.default_rng(draw.getrandbits(32)).integers(-3, 4, (3, 2 * MIDDLE))
    storages = [numbers[0].astype(dtype), numbers[1].astype(dtype), numbers[2].astype("float32")]
    found = 0
    for _ in range(ATTEMPTS):
        is_round = found == 0 or draw.random() < 0.2
        grid, scalars = random_scalars(draw, sides, is_round)
        places = [(k, MIDDLE + (0 if is_round else draw.choice([0, 0, 1, 2, 4]))) for k in range(3)]
        if dtype == "float32" and not multiplies and draw.random() < 0.3:
            places[1] = (2, places[2][1] + draw.choice([0, 0, 1, -MIDDLE // 2]))
            scalars[SCALARS.index("y_stride")] = scalars[SCALARS.index("out_stride")]
        memories = list(map(Memory, storages))
        try:
            pointers = [Pointer(memories[storage], first) for storage, first in places]
            language.run(names["kernel"], grid, [*pointers, *scalars])
        except Undefined:
            continue
        yield grid, storages, places, scalars, [memory.elements for memory in memories]
        if (found := found + 1) == LAUNCHES:
            return


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_a_random_kernel_does_what_numpy_does(device, seed, tmp_path):
    draw = random.Random(seed)
    launches = []
    while len(launches) < 2:
        source, sides = random_kernel(draw)
        launches = list(defined_launches(draw, source, sides))
    path = tmp_path / "kernel.py"
    path.write_text(source)
    print(source)
    kernel = runpy.run_path(str(path), {"tl": tl, "jit": jit})["kernel"]
    warps = draw.choice([1, 4, 4, 8])
    for grid, storages, places, scalars, expected in launches:
        print(grid, storages[0].dtype, places, dict(zip(SCALARS, scalars, strict=True)), warps)
        tensors = [torch.tensor(storage, device=device) for storage in storages]
        pointers = [tensors[storage][first:] for storage, first in places]
        kernel[grid](*pointers, *scalars, num_warps=warps)
        for tensor, wanted in zip(tensors, expected, strict=True):
            np.testing.assert_array_equal(tensor.cpu().numpy(), wanted)
