"""Time Triton kernels on cpu and on sim beside Triton's interpreter, with the `iron` package.

Exits 1 if a floor is missed, or if a result is wrong. Triton 3.6's interpreter needs NumPy 2.3.
"""

import json
import os
import runpy
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch

import iron

EXAMPLES = Path(__file__).parents[1] / "examples" / "triton"
FLOORS = {"cpu": 30, "sim": 1}


def seconds(call: Callable[[], object]) -> float:
    """Return the median of at least three calls, after one that compiles."""
    call()
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.3:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def softmax() -> float:
    kernel = runpy.run_path(str(EXAMPLES / "softmax.py"))["softmax"]
    x, out = torch.randn(512, 1024), torch.empty(512, 1024)  # Its bug needs a shorter row.
    taken = seconds(lambda: kernel[(512,)](x, out, 1024, BLOCK=1024))
    torch.testing.assert_close(out, x.softmax(1))
    return taken


def matmul() -> float:
    kernel = runpy.run_path(str(EXAMPLES / "matmul.py"))["matmul"].fn
    a, b, out = (torch.randn(512, 512).half() for _ in range(3))
    taken = seconds(lambda: kernel[8, 8](a, b, out, 512, 512, 512, 64, 64, 32))
    torch.testing.assert_close(out.float(), a.float() @ b.float(), rtol=2e-3, atol=1e-2)
    return taken


def measure() -> dict[str, float]:
    return {"softmax, 512 x 1024 of f32": softmax(), "GEMM, 512^3 of f16": matmul()}


def main() -> int:
    if os.environ.get("TRITON_INTERPRET") == "1":
        print(json.dumps(measure()))
        return 0
    interpreting = os.environ | {"TRITON_INTERPRET": "1"}
    theirs = json.loads(subprocess.check_output([sys.executable, __file__], env=interpreting))
    holds = True
    for device, floor in FLOORS.items():
        with iron.triton.enable(), iron.device(device):
            for work, own in measure().items():
                ratio = theirs[work] / own
                holds &= ratio >= floor
                print(
                    f"{work}: interpreter {1e3 * theirs[work]:.0f} ms, "
                    f"{device} {1e3 * own:.2f} ms, ratio {ratio:.1f}, floor {floor}"
                )
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
