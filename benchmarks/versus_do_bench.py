"""Time the same kernels with `iron bench` and Triton's do_bench. Exits 1 if they disagree."""

import argparse
import ctypes
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import torch
from triton.testing import do_bench

MOST_DIFFERENCE = 0.03
ROUNDS = 3
SIZES = [1 << 22, 1 << 24, 1 << 26, 1 << 28]
SPIN_ROUNDS = 200
DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16}

Case = tuple[str, str, int]


def by_iron(iron: str, project: Path) -> dict[Case, float]:
    axis = "n=" + ",".join(map(str, SIZES))
    command = [iron, "bench", "--device", "cuda", "-f", "times/", "--axis", axis, "--json"]
    lines = subprocess.check_output(command, cwd=project, text=True).splitlines()
    return {
        (each["name"], each["dtype"], int(each["shape"].removeprefix("n="))): each["median_us"]
        for each in map(json.loads, lines)
        if each["type"] == "bench"
    }


def by_triton(library: ctypes.CDLL, case: Case) -> float:
    name, dtype, length = case
    x = torch.empty(length, dtype=DTYPES[dtype], device="cuda").uniform_(-1, 1)
    out = torch.empty_like(x)
    data = [ctypes.c_void_p(x.data_ptr()), ctypes.c_void_p(out.data_ptr()), ctypes.c_size_t(length)]
    stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)

    def launch() -> None:
        if name == "times/exp":
            queued = library.launch_exp(dtype.encode(), False, *data, stream)
        else:
            queued = library.launch_spin(SPIN_ROUNDS, *data, stream)
        if not queued:
            raise RuntimeError("Iron refused the launch")

    return 1e3 * float(do_bench(launch, return_mode="median"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="libiron_for_torch.so, built from this folder")
    parser.add_argument("--iron", default="iron")
    options = parser.parse_args()
    library = ctypes.CDLL(options.library)
    library.launch_exp.restype = library.launch_spin.restype = ctypes.c_bool

    rounds: dict[Case, list[tuple[float, float]]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch) / "project"
        shutil.copytree(
            Path(__file__).parent / "kernel_timing",
            project,
            ignore=shutil.ignore_patterns("target"),
        )
        for _ in range(ROUNDS):
            for case, time in by_iron(options.iron, project).items():
                rounds[case].append((by_triton(library, case), time))

    print(f"{torch.cuda.get_device_name()}\n")
    print(f"{'kernel':12}{'dtype':6}{'elements':>11}{'do_bench µs':>13}{'Iron µs':>10}{'ratio':>8}")
    worst = 0.0
    for (name, dtype, length), pairs in rounds.items():
        theirs, ours = (statistics.median(side) for side in zip(*pairs, strict=True))
        worst = max(worst, abs(ours / theirs - 1))
        print(f"{name:12}{dtype:6}{length:11}{theirs:13.2f}{ours:10.2f}{ours / theirs:8.3f}")
    print(f"\nlargest difference: {worst:.1%} (at most {MOST_DIFFERENCE:.0%})")
    return 0 if worst <= MOST_DIFFERENCE else 1


if __name__ == "__main__":
    sys.exit(main())
