"""Seeded random kernels give what Triton's interpreter does. All are of integers, and so exact."""

import importlib.util
import math
import os
import random
import subprocess
import sys

import pytest
import torch

FIRST_SEED, KERNELS = map(int, os.environ.get("IRON_TEST_SEEDS", "0,5").split(","))
STEPS = 16
MOST_ELEMENTS = 1024

MODULE = """
import sys
import torch
import triton
import triton.language as tl

{kernels}

def results(device):
    generator = torch.Generator().manual_seed(0)
    x = torch.randint(-999, 1000, ({most},), dtype=torch.int32, generator=generator).to(device)
    out = torch.zeros({count}, {steps}, {most}, dtype=torch.int32, device=device)
    for k in range({count}):
        globals()[f"kernel_{{k}}"][(1,)](x, out[k], 3)
    return out.cpu()

if __name__ == "__main__":
    torch.save(results("cpu"), sys.argv[1])
"""


class Writer:
    """Each step makes a new `v` of the last, and stores it."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.shape = self.shape_of(2 ** self.random.randint(3, 10))

    def shape_of(self, count):
        shape = [1] * self.random.randint(1, 6)
        while math.prod(shape) < count:
            shape[self.random.randrange(len(shape))] *= 2
        return shape

    def axis(self):
        return self.random.randrange(len(self.shape))

    def has_room(self):
        return math.prod(self.shape) < MOST_ELEMENTS and len(self.shape) < 7

    def other(self):
        """Return a load that repeats along some axes."""
        shape = [self.random.choice([1, side]) for side in self.shape]
        places = f"tl.arange(0, {math.prod(shape)}).reshape({shape})"
        return f"tl.load(x + {places}, {places} % 5 != n, 7)"

    def compute(self):
        dtype = self.random.choice(["int8", "uint8", "int16", "uint16", "uint32", "int64"])
        a, b = f"v.to(tl.{dtype})", f"{self.other()}.to(tl.{dtype})"
        formulas = [f"{a} {operator} {b}" for operator in ("+", "-", "*", "^", "<")]
        formulas += [
            f"{a} >> ({b} & 7)",
            f"tl.maximum({a}, {b})",
            f"tl.where({b} % 2 == 0, {a}, {b})",
        ]
        return [f"v = ({self.random.choice(formulas)}).to(tl.int32) + {self.other()}"]

    def reshape(self):
        self.shape = self.shape_of(math.prod(self.shape))
        return [f"v = v.reshape({self.shape})"]

    def permute(self):
        order = self.random.sample(range(len(self.shape)), len(self.shape))
        self.shape = [self.shape[axis] for axis in order]
        return [f"v = v.permute({order})"]

    def reduce(self):
        axis, name = self.axis(), self.random.choice(["sum", "max", "min", "argmax"])
        if len(self.shape) == 1 or self.random.random() < 0.6:
            return [f"v -= tl.{name}(v, {axis}, keep_dims=True)"]
        del self.shape[axis]
        return [f"v = tl.{name}(v, {axis})"]

    def scan(self):
        return [f"v = tl.cumsum(v, {self.axis()}, reverse={self.random.random() < 0.5})"]

    def gather(self):
        axis = self.axis()
        return [f"v = tl.gather(v, (v + {self.other()}) & {self.shape[axis] - 1}, {axis})"]

    def join_or_split(self):
        if len(self.shape) > 1 and self.shape[-1] == 2:
            self.shape.pop()
            return ["a, b = tl.split(v)", "v = a - 2 * b"]
        if not self.has_room():
            return self.permute()
        line = f"v = tl.join(v, {self.other()})"
        self.shape.append(2)
        return [line]

    def repeat(self):
        if not self.has_room():
            return self.reduce()
        axis = self.axis()
        self.shape.insert(axis, 2)
        return [f"v = tl.expand_dims(v, {axis}).broadcast_to({self.shape})"]

    def control(self):
        header = self.random.choice(["for _ in range(n):", "if tl.sum(v) % 2 == 0:"])
        body = self.random.choice([self.compute, self.scan, self.gather])()
        return [header, *(f"    {line}" for line in body)]

    def kernel(self, name):
        lines = [f"v = tl.load(x + tl.arange(0, {math.prod(self.shape)})).reshape({self.shape})"]
        kinds = [self.compute, self.reshape, self.permute, self.reduce, self.scan, self.gather]
        kinds += [self.join_or_split, self.repeat, self.control]
        for step in range(STEPS):
            lines += self.random.choice(kinds)()
            # Some values are only passed on, so that no store decides their layout.
            if step == STEPS - 1 or self.random.random() < 0.4:
                places = f"tl.arange(0, {math.prod(self.shape)}).reshape({self.shape})"
                lines.append(f"tl.store(out + {step * MOST_ELEMENTS} + {places}, v)")
        return "\n    ".join([f"@triton.jit\ndef {name}(x, out, n):", *lines])


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    """Return the module of kernels, and the interpreter's results."""
    path = tmp_path_factory.mktemp("random") / "random_kernels.py"
    text = "\n\n".join(Writer(FIRST_SEED + k).kernel(f"kernel_{k}") for k in range(KERNELS))
    path.write_text(MODULE.format(kernels=text, count=KERNELS, steps=STEPS, most=MOST_ELEMENTS))
    saved = path.with_suffix(".pt")
    subprocess.run(
        [sys.executable, path, saved], env=os.environ | {"TRITON_INTERPRET": "1"}, check=True
    )
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module, torch.load(saved)


def test_random_kernels_agree_with_the_interpreter(kernels, device):
    module, expected = kernels
    assert expected[:, -1].any()
    differing = (module.results(device) != expected).any(-1).nonzero().tolist()
    assert differing == [], f"[kernel, step] in {module.__file__}"
