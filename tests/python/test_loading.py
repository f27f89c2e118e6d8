"""The installed package, files, projects and their winners."""

import json
import os
import re
import shutil

import numpy as np
import pytest
from conftest import COMMAND, HERE, PREFIX, python, run

import iron

METAL = """
#include "value.h"
kernel void set(device int* out) { out[0] = VALUE; }
"""

PROJECT = """
#include <iron/iron.h>
using namespace iron;

IRON_KERNEL_T(copy, (f32), Tensor<T> x, Tensor<T> out, Constant<u32> waste) {
  auto i = program_id<0>();
  Value<f32> value = load(x[i]);
  for (auto round : range(0, waste)) value = max(value, sin(value) - 9);
  store(out[i], value);
}

IRON_BENCH("copy", f32) {
  const Kernel kernel = copy::kernel_ir_for(dt);
  const Choice choice = Tuning(kernel, {4096}).vary("waste", {200, 0}).choose();
  return BenchSetup(kernel)
      .buffer(BenchBuffer::random("x", 4096, dt))
      .buffer(BenchBuffer::zeros("out", 4096, dt).output())
      .constants(choice.constants())
      .grid_1d(4096, 64);
}
"""


def test_the_package_needs_no_pytorch_and_registers_with_it_later():
    python(
        "import sys, iron, numpy\n"
        "assert iron.ops.negative(numpy.ones(3, 'f4')).tolist() == [-1] * 3\n"
        "assert 'torch' not in sys.modules\n"
        "import torch\n"
        "assert torch.ops.iron.negative(torch.ones(3)).tolist() == [-1] * 3\n"
    )


def test_the_package_is_typed_and_documented():
    assert (PREFIX.parent / "py.typed").exists()
    stubs = (PREFIX.parent / "_core.pyi").read_text()
    declared = set(re.findall(r"^(?:def |class )?(\w+)[(:]", stubs, re.M))
    assert declared == {name for name in dir(iron._core) if not name.startswith("_")}
    assert [name for name in iron.__all__ if not getattr(iron, name).__doc__] == []


def test_the_readme_and_the_guide_run(tmp_path, sim):
    root = HERE.parents[1]
    shutil.copytree(root / "examples" / "python", tmp_path / "examples" / "python")
    pages = (root / "README.md").read_text() + (root / "docs/guides/python.md").read_text()
    examples = re.findall(r"^```python\n(.*?)^```", pages, re.M | re.S)
    examples = [one for one in examples if "@triton.jit" not in one]  # The Triton tests run those.
    assert len(examples) > 3
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        exec("\n".join(examples), {})


def test_an_edited_metal_file_is_loaded_again(tmp_path, sim):
    (tmp_path / "set.metal").write_text(METAL)
    out = np.zeros(1, np.int32)
    for text, defines, wanted in [("#define VALUE 1", {}, 1), ("", {"VALUE": 2}, 2)]:
        (tmp_path / "value.h").write_text(text)
        kernels = iron.load(tmp_path / "set.metal", defines=defines)
        kernels.set[1, 1](out)
        assert out[0] == wanted
    with pytest.raises(AttributeError, match="no kernel 'get': it has set"):
        _ = kernels.get
    with pytest.raises(iron.CompileError, match=r"set.metal:3:.*VALUE"):
        iron.load(tmp_path / "set.metal")


def test_only_the_latest_files_keep_their_builds(tmp_path, monkeypatch):
    monkeypatch.setenv("IRON_CACHE_DIR", str(tmp_path))
    roots = [iron._build.project_for(tmp_path / f"{number}.cpp", []) for number in range(10)]
    for age, root in enumerate(roots):
        os.utime(root, (0, 1000 - age))
    iron._build.project_for(tmp_path / "9.cpp", [])
    assert [root.exists() for root in roots] == [True] * 7 + [False, False, True]


def test_what_cannot_be_loaded_says_why(tmp_path):
    with pytest.raises(FileNotFoundError):
        iron.load(tmp_path / "absent.metal")
    with pytest.raises(iron.UsageError, match=r"no iron\.toml"):
        iron.load(tmp_path)
    with pytest.raises(iron.UsageError, match=r"takes a \.metal"):
        iron.load(__file__)


def test_a_project_is_tuned_loaded_and_edited(tmp_path, sim, vectors):
    root = tmp_path / "a project"
    for name, text in {
        "iron.toml": '[metal]\ninclude = ["headers"]\ndefines = ["VALUE=5"]\n',
        "src/copy.cpp": PROJECT,
        "metal/set.metal": METAL,
        "headers/value.h": "",
    }.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    run(COMMAND, "tune", "--device", "cpu", "--budget", "2", cwd=root)
    assert json.loads((root / "iron-tuning.json").read_text())["winners"][0]["config"] == {
        "waste": 0
    }

    before = iron.load(root)
    assert sorted(before) == ["copy", "set"]
    number = np.zeros(1, np.int32)
    before.set[1, 1](number)
    assert number[0] == 5
    # These are so low that each round changes them.
    x, out = np.full(64, -100, np.float32), np.zeros(64, np.float32)
    assert before.copy.winner(x, out) == {"waste": 0}
    before.copy[1, 64](x, out)
    assert out[0] == -100
    before.copy[1, 64](x, out, waste=1)
    assert out[0] > -11

    (root / "src/copy.cpp").write_text("\n" + PROJECT.replace("out[i], value", "out[i], -value"))
    with pytest.warns(UserWarning, match="stale"):
        iron.load(root).copy[1, 64](x, out)
    assert out[0] == 100
    before.copy[2, 32](x, out)
    assert out[0] == -100

    (root / "src/copy.cpp").write_text("int broken = nothing;")
    with pytest.raises(iron.CompileError, match="nothing"):
        iron.load(root)
    run(COMMAND, "clean", cwd=root)
    assert not (root / "target").exists()
