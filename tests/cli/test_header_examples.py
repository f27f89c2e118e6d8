"""Each main public type has an example in its comment, and every example in a header compiles."""

import re
import subprocess

from conftest import CXX, REPOSITORY, write

FOLDERS = [REPOSITORY / "include", REPOSITORY / "kernels/include"]
HEADERS = {path: path.read_text() for folder in FOLDERS for path in sorted(folder.rglob("*.h"))}
MAIN_TYPES = """
    Array Constant Scalar Tensor Tile Value View
    Kernel CudaKernel MetalKernel Grid
    BenchBuffer BenchSetup TestBuffer TestSetup Tuning Winners
    Buffer BufferView Checks CompiledKernel Device Error Queue TensorView
    BenchSpec CandidateSpace Implementation PlotDocument Protocol
"""
EXAMPLE = re.compile(r"^ */// ```cpp\n(.*?)^ */// ```\n", re.M | re.S)
# All that an example may take for granted.
PREAMBLE = """
#include <iron/iron.h>
#include <iron/kernels.h>
#include <iron/measure.h>
#include <iron/report.h>
#include <iron/tune.h>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <sstream>

using namespace iron;

IRON_KERNEL(scale, Tensor<T> x, Tensor<T> out, Scalar<f32> factor) {}
"""


def test_each_main_type_has_an_example():
    documented = r"((?:^///.*\n)+)(?:template <.*>\n)?(?:class|struct) (?:IRON_API )?(\w+)"
    with_examples = {
        name
        for text in HEADERS.values()
        for comment, name in re.findall(documented, text, re.M)
        if EXAMPLE.search(comment)
    }
    assert set(MAIN_TYPES.split()) - with_examples == set()


def test_every_example_compiles(tmp_path):
    source = PREAMBLE
    for path, text in HEADERS.items():
        for example in EXAMPLE.finditer(text):
            code = re.sub(r"^ *///", "", example[1], flags=re.M)
            line = text.count("\n", 0, example.start(1)) + 1
            name = f"{path.stem}_{line}"
            # One that starts with a macro defines a kernel, a test or a bench.
            scope = f"namespace {name}" if code.startswith(" IRON_") else f"void {name}()"
            source += f'{scope} {{\n#line {line} "{path}"\n{code}}}\n'
    includes = [f"-I{folder}" for folder in FOLDERS]
    command = [CXX, "-std=c++20", "-fsyntax-only", *includes, "examples.cpp"]
    subprocess.run(command, cwd=write(tmp_path, {"examples.cpp": source}), check=True)
