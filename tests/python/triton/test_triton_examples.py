"""examples/triton, and the kernels in the manual."""

import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import iron

ROOT = Path(__file__).parents[3]


def example(name, **options):
    return runpy.run_path(str(ROOT / "examples" / "triton" / f"{name}.py"), **options)


@pytest.mark.parametrize("name", ["matmul", "attention"])
def test_an_example_is_right(device, name, capsys):
    example(name, run_name="__main__")
    assert capsys.readouterr().out.startswith("Right")


@pytest.mark.oldest
def test_the_usual_matmul_and_attention_reach_tma(checker):
    def through_tma(*launch):
        return {
            found[1]
            for one in iron.triton.remarks(*launch)
            if (found := re.search(r"(\w+): TMA", one))
        }

    matmul, attention = example("matmul"), example("attention")["attention"]
    product = matmul["matmul"][matmul["grid"]]
    a, b, c, out = (torch.zeros(1000 * 1000, dtype=torch.half) for _ in range(4))
    assert through_tma(product, a, b, out, 999, 1000, 1000) == {"a", "b", "out"}
    assert through_tma(attention[4, 2], a, b, c, out, 200, 0.1, 64, 64) == {"q", "k", "v", "out"}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def test_the_guide_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("guide.py").write_text("\n".join(blocks("docs/guides/triton.md", "python")))
    try:
        runpy.run_path("guide.py")
    finally:
        iron.triton.disable()
    assert Path("out/add.metal").exists()


def test_the_readme_shows_the_examples_kernel_and_its_finding():
    (kernel,) = (one for one in blocks("README.md", "python") if "@triton.jit" in one)
    assert kernel in (ROOT / "examples/triton/softmax.py").read_text()
    session = re.search(
        r"^\$ python (-m iron.triton .*?)^```", (ROOT / "README.md").read_text(), re.M | re.S
    )
    command, _, *shown = session[1].splitlines()
    done = subprocess.run(
        [sys.executable, *shlex.split(command)], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert [line for line in shown if line not in done.stderr] == []
