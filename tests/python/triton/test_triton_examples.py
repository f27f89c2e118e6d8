"""examples/triton, and the kernels in the manual."""

import re
import runpy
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
