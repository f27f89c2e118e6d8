"""Time the same kernels with `iron bench` and Triton's do_bench. Exits 1 if they disagree.

do_bench queues all of its samples before it waits, which adds up to 2 µs to each. That alone is
more than 3% of a short kernel, so the same loop with a wait after each sample is shown too.
"""

import argparse
import json
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import torch
from scratch import copy_of, program
from triton.testing import do_bench

import iron

MOST_DIFFERENCE = 0.03
ROUNDS = 3
SIZES = [1 << 22, 1 << 24, 1 << 26, 1 << 28]
SPIN_ROUNDS = 200
DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16}

Case = tuple[str, str, int]


def by_iron(command_path: str, project: Path) -> dict[Case, float]:
    axis = "n=" + ",".join(map(str, SIZES))
    command = [command_path, "bench", "--device", "cuda", "-f", "times/", "--axis", axis, "--json"]
    lines = subprocess.check_output(command, cwd=project, text=True).splitlines()
    return {
        (each["name"], each["dtype"], int(each["shape"].removeprefix("n="))): each["median_us"]
        for each in map(json.loads, lines)
        if each["type"] == "bench"
    }


def with_waits(launch: Callable[[], None]) -> float:
    """Do as do_bench does, but wait for each sample. Return the median in milliseconds."""
    cache = torch.empty(64 << 20, dtype=torch.int, device="cuda")
    times = []
    for _ in range(200):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        cache.zero_()
        start.record()
        launch()
        end.record()
        torch.cuda.synchronize()
        times.append(float(start.elapsed_time(end)))
    return statistics.median(times)


def by_triton(kernels: iron.Kernels, case: Case) -> tuple[float, float]:
    """Return do_bench's time, and the time with waits."""
    name, dtype, length = case
    x = torch.empty(length, dtype=DTYPES[dtype], device="cuda").uniform_(-1, 1)
    out = torch.empty_like(x)
    kernel, number = (
        (kernels.plain_exp, length) if name == "times/exp" else (kernels.spin, SPIN_ROUNDS)
    )

    def launch() -> None:
        kernel[length // 256, 256](x, out, number)

    return 1e3 * float(do_bench(launch, return_mode="median")), 1e3 * with_waits(launch)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--iron", default="iron", type=program)
    options = parser.parse_args()
    kernels = iron.load(Path(__file__).with_name("timed_kernels.cpp"))

    rounds: dict[Case, list[tuple[float, float, float]]] = defaultdict(list)
    with copy_of("kernel_timing") as project:
        for _ in range(ROUNDS):
            for case, time in by_iron(options.iron, project).items():
                rounds[case].append((*by_triton(kernels, case), time))

    print(f"{torch.cuda.get_device_name()}\n")
    print("kernel      dtype    elements   Iron µs  do_bench   ratio with waits   ratio")
    worst = 0.0
    for (name, dtype, length), times in rounds.items():
        queued, waited, ours = (statistics.median(side) for side in zip(*times, strict=True))
        worst = max(worst, abs(ours / queued - 1))
        peers = f"{queued:10.2f}{ours / queued:8.3f}{waited:11.2f}{ours / waited:8.3f}"
        print(f"{name:12}{dtype:6}{length:11}{ours:10.2f}{peers}")
    print(f"\nlargest difference: {worst:.1%} (at most {MOST_DIFFERENCE:.0%})")
    return 0 if worst <= MOST_DIFFERENCE else 1


if __name__ == "__main__":
    sys.exit(main())
