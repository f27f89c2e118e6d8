"""Metal kernels on an NVIDIA GPU, beside the same ones in CUDA. Exits 1 if a floor is missed.

On a machine with no iron-metal, give as --iron the `iron` of a bundle of metal_on_cuda/.
"""

import argparse
import json
import subprocess
import sys
from typing import Any

from scratch import copy_of, program

LEAST_RATIO = 0.9
LEAST_TFLOPS = 50


def measure(iron: str) -> list[dict[str, Any]]:
    with copy_of("metal_on_cuda") as project:
        command = [iron, "bench", "--device", "cuda", "--json"]
        done = subprocess.run(command, cwd=project, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"the benches failed:\n{done.stdout[-2000:]}")
    return [json.loads(line) for line in done.stdout.splitlines()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--iron", default="iron", type=program)
    records = measure(parser.parse_args().iron)
    reached = []
    for record in records:
        if record["type"] == "comparison" and record["name"] != "gemm":
            ratio = 1 / record["speedup"]
            print(
                f"{record['name']}: CUDA {record['candidate_us']:.1f} us, "
                f"Metal {record['baseline_us']:.1f} us, ratio {ratio:.3f} (floor {LEAST_RATIO})"
            )
            reached.append(ratio >= LEAST_RATIO)
        elif record["type"] == "bench" and record["name"] == "gemm":
            tflops = record["gflops"] / 1000
            print(f"gemm, {record['shape']}: {tflops:.0f} TFLOP/s (floor {LEAST_TFLOPS})")
            reached.append(tflops >= LEAST_TFLOPS)
    return 0 if reached and all(reached) else 1


if __name__ == "__main__":
    sys.exit(main())
