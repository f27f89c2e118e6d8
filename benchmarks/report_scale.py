"""Time a report of a million observations beside parsing them. Exits 1 if a floor is missed."""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

OBSERVATIONS = 1_000_000
IMPLEMENTATIONS = ["iron", "tiled", "naive", "vendor"]
ROUNDS = 3
MOST_OVER_PARSING = 10
MOST_GROWTH = 1.5  # In the time for each observation, from a quarter of the stream to all of it.
MOST_MEMORY_MB = 500
MOST_PAGE_MB = 5


def line(kind: str, name: str, **fields: object) -> str:
    subject = {"type": kind, "name": name, "dtype": "f32", "device": "cpu", "shape": "4096"}
    return json.dumps(subject | fields, separators=(",", ":")) + "\n"


def write_stream(path: Path, observations: int, benches: int) -> None:
    generator = random.Random(0)
    with path.open("w") as stream:
        stream.write('{"type":"start","runner_version":"1.1"}\n')
        for name in (f"bench/{index}" for index in range(benches)):
            for index in range(observations // benches):
                block, position = divmod(index, len(IMPLEMENTATIONS))
                which = (block + position) % len(IMPLEMENTATIONS)
                taken = {
                    "implementation": IMPLEMENTATIONS[which],
                    "phase": "confirmatory",
                    "dataset": 0,
                    "repetition": 0,
                    "block": block,
                    "position": position,
                    "iterations": 16,
                    "time_us": (100 + 10 * which) * generator.lognormvariate(0, 0.05),
                    "valid": True,
                    "reason": "",
                    "clock_mhz": None,
                }
                stream.write(line("observation", name, **taken))
            for candidate in IMPLEMENTATIONS[1:]:
                result = {"speedup": 0.9, "ci_low": 0.89, "ci_high": 0.91, "verdict": "slower"}
                stream.write(
                    line("comparison", name, baseline="iron", candidate=candidate, **result)
                )
            stream.write(line("bench", name, median_us=100, iron_gbps=20, correct=True))
        stream.write('{"type":"done"}\n')


def cost(command: list[str], status: int = 0) -> tuple[float, float]:
    """Return the least processor seconds of a few runs, and the most megabytes."""
    seconds, megabytes = [], []
    for _ in range(ROUNDS):
        process = subprocess.Popen(command, stderr=subprocess.DEVNULL if status else None)
        _, ending, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(ending)
        if process.returncode != status:
            raise subprocess.CalledProcessError(process.returncode, command)
        seconds.append(usage.ru_utime + usage.ru_stime)
        megabytes.append(usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024))
    return min(seconds), max(megabytes)


def measure(iron: str, folder: Path, benches: int) -> bool:
    stream, page = folder / "run.jsonl", folder / "run.html"
    report = [iron, "report", str(stream), str(page)]
    write_stream(stream, OBSERVATIONS // 4, max(1, benches // 4))
    quarter, _ = cost(report)
    write_stream(stream, OBSERVATIONS, benches)
    seconds, megabytes = cost(report)
    page_mb = page.stat().st_size / 1e6
    # With a filter that matches nothing, Iron parses each record, keeps none, and exits 2.
    parsing, _ = cost([*report, "-f", "no such bench"], status=2)
    growth = seconds / (4 * quarter)
    print(
        f"{benches:8}{parsing:10.2f}{seconds:10.2f}{seconds / parsing:8.1f}"
        f"{growth:8.2f}{megabytes:11.0f}{page_mb:9.2f}"
    )
    return (
        seconds <= MOST_OVER_PARSING * parsing
        and growth <= MOST_GROWTH
        and megabytes <= MOST_MEMORY_MB
        and page_mb < MOST_PAGE_MB
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--iron", default="iron")
    iron = parser.parse_args().iron
    print(" benches   parse s  report s   ratio  growth  memory MB  page MB")
    with tempfile.TemporaryDirectory() as scratch:
        met = [measure(iron, Path(scratch), benches) for benches in (1, 10_000)]
    print(f"{'at most':28}{MOST_OVER_PARSING:8}{MOST_GROWTH:8}{MOST_MEMORY_MB:11}{MOST_PAGE_MB:9}")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
