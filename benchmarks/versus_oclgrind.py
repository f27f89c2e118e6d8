"""The checker's speed beside Oclgrind's, its memory, its scaling and a cold start.

Exits 1 if a floor is missed.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from array import array
from pathlib import Path
from typing import NamedTuple

from scratch import program

KERNELS = Path(__file__).resolve().with_name("checked.metal")
ROWS, COLUMNS = 256, 1024
ROUNDS = 5


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


class Iron:
    def __init__(self, program: str, folder: Path) -> None:
        self.program = program
        self.folder = folder

    def run(self, source: Path, kernel: str, groups: int, flags: str) -> Cost:
        """Return what the whole of `iron run` costs. It must find nothing."""
        grid = ["--groups", str(groups), "--group-size", "256"]
        command = [self.program, "run", str(source), kernel, *grid, *flags.split()]
        environment = os.environ | {"IRON_CACHE_DIR": str(self.folder / "cache")}
        start = time.perf_counter()
        child = subprocess.Popen(
            command, cwd=self.folder, env=environment, stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(child.pid, 0)
        if status != 0:
            raise SystemExit(f"{kernel} failed")
        return Cost(time.perf_counter() - start, usage.ru_maxrss * 1024)

    def norm(self, rows: int, x: str, flags: str = "") -> float:
        buffers = f"--buffer x={x} --buffer out=zeros:f32:{rows * COLUMNS} --constant n={COLUMNS}"
        return self.run(KERNELS, "tree_norm", rows, f"{buffers} {flags}").seconds


def speed_ratio(iron: Iron, opencl_norm: str) -> float:
    generator = random.Random(0)
    x = array("f", (generator.uniform(-1, 1) for _ in range(ROWS * COLUMNS)))
    (iron.folder / "x").write_bytes(x.tobytes())
    checks = ["oclgrind", "--data-races", "--uninitialized", "--uniform-writes"]
    peer = [*checks, opencl_norm, str(ROWS), str(COLUMNS), "x", "theirs"]

    iron.norm(ROWS, "raw:x", "--save out=ours.npy")
    times = []
    for _ in range(ROUNDS):
        done = subprocess.run(peer, cwd=iron.folder, capture_output=True, text=True, check=True)
        if done.stderr:
            raise SystemExit(done.stderr)
        times.append(
            (float(done.stdout), statistics.median(iron.norm(ROWS, "raw:x") for _ in range(5)))
        )

    theirs = array("f", (iron.folder / "theirs").read_bytes())
    ours = array("f", (iron.folder / "ours.npy").read_bytes()[-4 * len(x) :])
    if not all(abs(a - b) <= 1e-5 * abs(b) for a, b in zip(ours, theirs, strict=True)):
        raise SystemExit("the outputs differ")
    peer_time, iron_time = (statistics.median(side) for side in zip(*times, strict=True))
    print(f"Oclgrind's launch {peer_time:.2f} s, Iron's process {iron_time * 1000:.1f} ms")
    return statistics.median(theirs / ours for theirs, ours in times)


def shadow_ratio(iron: Iron, groups: int) -> float:
    """Return the memory that sim needs beyond cpu, over the bytes that the kernel touches."""
    size = 16 << 20
    flags = f"--buffer data=zeros:u8:{size} --constant n={size} --device"
    checked, unchecked = (
        min(
            iron.run(KERNELS, "increment_bytes", groups, f"{flags} {device}").peak_bytes
            for _ in range(2)
        )
        for device in ("sim", "cpu")
    )
    return (checked - unchecked) / size


def scaling(iron: Iron) -> float:
    small, large = (
        statistics.median(iron.norm(rows, f"zeros:f32:{rows * COLUMNS}") for _ in range(3))
        for rows in (4 * ROWS, 40 * ROWS)
    )
    return large / small


def cold_seconds(iron: Iron) -> float:
    """Return the time to compile and run one kernel of a file of 10,000 lines."""
    text = KERNELS.read_text()
    copies = 10_000 // text.count("\n") + 1
    source = iron.folder / "long.metal"
    source.write_text(
        "".join(text.replace("kernel void ", f"kernel void copy{i}_") for i in range(copies))
    )
    flags = "--buffer x=random:f32:256 --buffer out=zeros:f32:256 --constant n=256"
    return statistics.median(
        iron.run(source, f"copy{i}_tree_norm", 1, flags).seconds for i in range(3)
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("opencl_norm", help="the program of that name")
    parser.add_argument("--iron", default="iron", type=program)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        iron = Iron(options.iron, Path(folder))
        ratio = speed_ratio(iron, options.opencl_norm)
        print(f"{'times as fast':44} {ratio:7.2f}   at least 15")
        ceilings = [
            *(
                (f"shadow bytes for each byte, {groups} groups", shadow_ratio(iron, groups), 16)
                for groups in (1, 4, 4096)
            ),
            ("time for ten times the grid", scaling(iron), 12),
            ("seconds for a cold kernel of 10,000 lines", cold_seconds(iron), 3),
        ]
    for name, figure, ceiling in ceilings:
        print(f"{name:44} {figure:7.2f}   at most {ceiling}")
    return 0 if ratio >= 15 and all(figure <= ceiling for _, figure, ceiling in ceilings) else 1


if __name__ == "__main__":
    sys.exit(main())
