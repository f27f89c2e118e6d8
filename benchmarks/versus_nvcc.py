"""Time an edit and its test beside nvcc's smallest build. Exits 1 if a floor is missed."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from scratch import program

ROUNDS = 5
SMALLEST_PROGRAM = """#include <cuda_runtime.h>
__global__ void twice(float* x) { x[threadIdx.x] *= 2; }
int main() { twice<<<1, 1>>>(nullptr);
  return cudaDeviceSynchronize(); }
"""


def seconds(command: list[str], folder: Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def report(what: str, peer: list[float], iron: list[float], floor: float) -> bool:
    ratio = statistics.median(theirs / ours for theirs, ours in zip(peer, iron, strict=True))
    print(
        f"{what:20}{statistics.median(peer):9.3f}{statistics.median(iron):9.3f}{ratio:8.2f}{floor:7.1f}"
    )
    return ratio >= floor


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--iron", default="iron", type=program)
    parser.add_argument("--nvcc", default="nvcc")
    options = parser.parse_args()
    os.environ.pop("IRON_CACHE_DIR", None)  # It might hold the edited kernels from an earlier run.
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch)
        seconds([options.iron, "init", "."], project)
        (project / "smallest.cu").write_text(SMALLEST_PROGRAM)
        source = project / "src" / "exp.cpp"
        original = source.read_text()
        nvcc = [options.nvcc, "-arch=sm_90", "smallest.cu"]
        test = [options.iron, "test", "--device", "cpu", "-f", "unary/exp"]
        seconds(nvcc, project)
        seconds(test, project)

        peer, edited, unchanged = [], [], []
        for step in range(1, ROUNDS + 1):
            peer.append(seconds(nvcc, project))
            # Each edit changes the code of all three dtypes, and stays within the tolerance.
            source.write_text(
                original.replace("exp(load(input[i]))", f"exp(load(input[i])) + {step}e-7f")
            )
            compiled = len(list((project / "target" / "cache").iterdir()))
            edited.append(seconds(test, project))
            if len(list((project / "target" / "cache").iterdir())) != compiled + 3:
                raise RuntimeError("the edit did not recompile three kernels")
            unchanged.append(seconds(test, project))

    print(f"{'':20}{'nvcc s':>9}{'Iron s':>9}{'ratio':>8}{'floor':>7}")
    reached = [
        report("edit to result", peer, edited, 1),
        report("nothing changed", peer, unchanged, 10),
    ]
    return 0 if all(reached) else 1


if __name__ == "__main__":
    sys.exit(main())
