"""Time each kind of work at two sizes, ten times apart. Exits 1 if the cost grows much faster."""

import argparse
import functools
import os
import resource
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from report_scale import write_stream
from scratch import copy_of, program

MOST_GROWTH = 15
ROUNDS = 5


@dataclass
class Job:
    """The arguments and environment variables of a run of `iron`."""

    arguments: list[str]
    variables: dict[str, str] = field(default_factory=dict)


# Makes the input for a size in a project's folder, and returns the job that reads it.
Work = Callable[[Path, int], Job]


def tests(_folder: Path, size: int) -> Job:
    return Job(["test", "--device", "cpu", "--junit", "junit.xml"], {"SCALING_TESTS": str(size)})


def ops(kernel: str, target: str, _folder: Path, size: int) -> Job:
    return Job(["inspect", kernel, "--constant", f"steps={size}", "--emit", target])


def kernels(folder: Path, size: int) -> Job:
    kernel = "kernel void k{0}(device float* x) {{ x[0] = metal::exp(x[{0}]); }}\n"
    text = "#include <metal_stdlib>\n" + "".join(map(kernel.format, range(size)))
    (folder / f"{size}.metal").write_text(text)
    return Job(["check", f"{size}.metal"])


def long_kernel(step: str, device: str, folder: Path, size: int) -> Job:
    text = f"""#include <metal_stdlib>
using namespace metal;
uint product(uint a, uint b) {{ return ulong(a) * b % 2013265921; }}
float group_max(float value, threadgroup float* best, uint t) {{
  value = simd_max(value);
  if (t % 32 == 0) best[t / 32] = value;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  for (uint i = 0; i < 2; ++i) value = max(value, best[i]);
  threadgroup_barrier(mem_flags::mem_threadgroup);
  return value;
}}
kernel void k(device uint* x, uint t [[thread_position_in_grid]]) {{
  threadgroup float best[2];
  uint v = x[t];
  {"".join(map(step.format, range(size)))}
  x[t] = v;
}}"""
    name = f"long{size}.metal"
    (folder / name).write_text(text)
    launch = ["--groups", "1", "--group-size", "64", "--buffer", "x=zeros:u32:1024"]
    return Job(["run", name, "k", *launch, "--device", device])


def events(command: list[str], folder: Path, size: int) -> Job:
    write_stream(folder / f"{size}.jsonl", size, size // 100)
    return Job([word.format(size) for word in command])


ROWS: list[tuple[str, int, Work]] = [
    ("Kernels of a Metal file, checked", 1_000, kernels),
    *(
        (f"{name}, run on {device}", size, functools.partial(long_kernel, step, device))
        for name, size, step in (
            ("Modular products", 1_200, "v = product(v + {0}, x[64 + {0} % 960]);\n"),
            ("Reductions of a group", 100, "v = group_max(v ^ {0}, best, t);\n"),
        )
        for device in ("sim", "cpu")
    ),
    ("Tests, run", 2_000, tests),
    *(
        (f"Steps of a kernel, as {target}", 2_000, functools.partial(ops, "long_chain", target))
        for target in ("msl", "cpu", "cuda")
    ),
    ("Values that a loop carries, as cuda", 2_000, functools.partial(ops, "delay_line", "cuda")),
    ("Tiles of a kernel, as cuda", 500, functools.partial(ops, "many_tiles", "cuda")),
    *(
        (f"Observations, in iron {command[0]}", 50_000, functools.partial(events, command))
        for command in (
            ["report", "{}.jsonl", "run.html"],
            ["diff", "{}.jsonl", "{}.jsonl"],
        )
    ),
]


def seconds(iron: str, job: Job, folder: Path) -> float:
    """Return the processor time of a run with nothing cached."""
    cache = folder / "cache"
    shutil.rmtree(cache, ignore_errors=True)
    environment = os.environ | {
        "IRON_CACHE_DIR": str(cache),
        # Showing CUDA would also run NVRTC, whose time grows with the square of a kernel's length.
        "IRON_NVRTC": "none",
        **job.variables,
    }
    command = [iron, *job.arguments]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def middle_round(small: Callable[[], float], large: Callable[[], float]) -> tuple[float, float]:
    """Return the two times of the round whose growth is the median.

    A shared machine changes speed from second to second. So ten small runs, which last about as
    long as the large one, lie on both sides of it.
    """
    small()  # The first run of all builds the project.
    rounds = []
    for _ in range(ROUNDS):
        before = [small() for _ in range(5)]
        long_time = large()
        after = [small() for _ in range(5)]
        rounds.append((statistics.mean(before + after), long_time))
    return sorted(rounds, key=lambda times: times[1] / times[0])[ROUNDS // 2]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--iron", default="iron", type=program)
    iron = parser.parse_args().iron
    growths = []
    with copy_of("growing") as folder:
        for name, size, work in ROWS:
            runs = [
                functools.partial(seconds, iron, work(folder, n), folder) for n in (size, 10 * size)
            ]
            small, large = middle_round(*runs)
            growths.append(large / small)
            print(f"{name:36}{size:8}{small:8.2f} s{10 * size:9}{large:8.2f} s{growths[-1]:7.1f}")
    print(f"{'at most':73}{MOST_GROWTH:7}")
    return 0 if max(growths) <= MOST_GROWTH else 1


if __name__ == "__main__":
    sys.exit(main())
