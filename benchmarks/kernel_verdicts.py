"""Count how often `iron bench` judges kernels rightly. Exits 1 if a floor is missed."""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from load import neighbours
from scratch import copy_of, program

MOST_FALSE_ALARMS = 0.02
LEAST_DETECTED = 0.9
MOST_SECONDS = 2.0


def disturb(seed: int, parent: int) -> None:
    """Copy memory in bursts of random length, for half of the time."""
    chance = random.Random(seed)
    source, target = bytes(8 << 20), bytearray(8 << 20)
    while os.getppid() == parent:
        end = time.monotonic() + chance.uniform(0.001, 0.03)
        while time.monotonic() < end:
            target[:] = source
        time.sleep(chance.uniform(0.001, 0.03))


def compare(bench: list[str], project: Path, trials: int) -> tuple[Counter[str], list[float]]:
    """Return the verdicts, and the seconds from the start of each comparison to its end."""
    axis = "trial=" + ",".join(map(str, range(trials)))
    verdicts: Counter[str] = Counter()
    seconds = []
    command = [*bench, "--axis", axis, "--json"]
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE, text=True) as child:
        start = time.monotonic()
        for line in child.stdout or []:
            if '"observation"' in line:
                continue
            record = json.loads(line)
            if record["type"] == "protocol":
                start = time.monotonic()
            elif record["type"] == "comparison":
                verdicts[record["verdict"]] += 1
                seconds.append(time.monotonic() - start)
    if child.returncode != 0 or len(seconds) != trials:
        raise RuntimeError(f"iron bench exited with {child.returncode} after {len(seconds)} trials")
    return verdicts, seconds


def show(what: str, verdicts: Counter[str], seconds: list[float]) -> None:
    counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
    times = f"median {statistics.median(seconds):.2f} s, longest {max(seconds):.2f} s"
    print(f"{what:16}{counts}; {times}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--iron", default="iron", type=program)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--same", type=int, default=200, help="comparisons with itself")
    parser.add_argument("--more", type=int, default=50, help="comparisons with 10%% more work")
    options = parser.parse_args()
    noisy = max(1, (os.cpu_count() or 1) // 2) if options.device == "cpu" else 0
    with copy_of("kernel_timing") as project:
        bench = [options.iron, "bench", "--device", options.device, "-f"]
        first = subprocess.check_output([*bench, "verdicts/"], cwd=project, text=True)
        print(f"{first}\nNoisy neighbours: {noisy}", flush=True)
        with neighbours(noisy, disturb):
            same, seconds = compare([*bench, "verdicts/same"], project, options.same)
            show("the same kernel", same, seconds)
            more, seconds = compare([*bench, "verdicts/more"], project, options.more)
            show("10% more work", more, seconds)

    false_alarms = (same["faster"] + same["slower"]) / options.same
    detected = more["slower"] / options.more
    print(f"called different: {false_alarms:.1%} (at most {MOST_FALSE_ALARMS:.0%})")
    print(f"called slower:    {detected:.1%} (at least {LEAST_DETECTED:.0%}, in {MOST_SECONDS} s)")
    is_quick = max(seconds) <= MOST_SECONDS
    return 0 if false_alarms <= MOST_FALSE_ALARMS and detected >= LEAST_DETECTED and is_quick else 1


if __name__ == "__main__":
    sys.exit(main())
