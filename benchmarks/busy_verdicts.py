"""Count the false verdicts of `iron bench`, `tune` and `diff` on a busy CPU. Exits 1 over 2%.

One side is a threaded kernel, and the other is serial work that is several times as slow.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from load import neighbours
from scratch import copy_of, program

MOST_FALSE = 0.02


def spin(_number: int, parent: int) -> None:
    while os.getppid() == parent:
        sum(range(100_000))


class Trials:
    """Each method returns how often each outcome came."""

    def __init__(self, iron: str, project: Path, count: int) -> None:
        self.iron, self.project, self.count = iron, project, count
        self.axis = ["--axis", "trial=" + ",".join(map(str, range(count)))]

    def records(self, kind: str, words: list[str], *, is_serial: bool) -> list[dict[str, Any]]:
        command = [self.iron, *words, "--device", "cpu", "--json"]
        variables = os.environ | ({"SERIAL": "1"} if is_serial else {})
        output = subprocess.check_output(command, cwd=self.project, env=variables, text=True)
        return [each for each in map(json.loads, output.splitlines()) if each["type"] == kind]

    def bench(self) -> Counter[str]:
        words = ["bench", "-f", "unlike/bench", *self.axis]
        found = self.records("comparison", words, is_serial=False)
        return Counter(each["verdict"] for each in found)

    def tune(self, *, is_serial: bool) -> Counter[str]:
        winners: Counter[str] = Counter()
        for _ in range(max(1, self.count // 2)):
            words = ["tune", "-f", "unlike/tune", "--budget", "2"]
            [tuned] = self.records("tuned", words, is_serial=is_serial)
            winners["serial" if tuned["config"]["serial"] else "threaded"] += 1
            (self.project / "iron-tuning.json").unlink()
            shutil.rmtree(self.project / "target" / "tuning")
        return winners

    def save(self, name: str, *, is_serial: bool) -> None:
        words = ["bench", "-f", "unlike/diff", "-o", f"{name}.jsonl", *self.axis]
        self.records("bench", words, is_serial=is_serial)

    def diff(self, base: str, new: str) -> Counter[str]:
        command = [self.iron, "diff", f"{base}.jsonl", f"{new}.jsonl"]
        done = subprocess.run(
            command, cwd=self.project, capture_output=True, text=True, check=False
        )
        results = re.findall(r"^unlike/diff .*%  (.+)$", done.stdout, re.MULTILINE)
        if len(results) != self.count:
            raise RuntimeError(f"iron diff compared {len(results)} trials: {done.stderr}")
        return Counter(results)


def is_sound(what: str, outcomes: Counter[str], false: set[str]) -> bool:
    rate = sum(outcomes[each] for each in false) / outcomes.total()
    counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
    print(f"{what:32}{rate:6.1%} false: {counts}", flush=True)
    return rate <= MOST_FALSE


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--iron", default="iron", type=program)
    parser.add_argument("--trials", type=int, default=50, help="tune has half as many each way")
    parser.add_argument("--load", type=int, default=2, help="busy processes for each core")
    options = parser.parse_args()
    with copy_of("kernel_timing") as project:
        quiet = [options.iron, "bench", "--device", "cpu", "-f", "unlike/bench"]
        print(subprocess.check_output(quiet, cwd=project, text=True), flush=True)
        trials = Trials(options.iron, project, options.trials)
        with neighbours(options.load * (os.cpu_count() or 1), spin):
            sound = [
                is_sound("bench, serial rival", trials.bench(), {"faster", "equivalent"}),
                is_sound("tune, threaded default", trials.tune(is_serial=False), {"serial"}),
                is_sound("tune, serial default", trials.tune(is_serial=True), {"serial"}),
            ]
            for name in ("threaded", "serial", "again"):
                trials.save(name, is_serial=name == "serial")
        for base, new, false in [
            ("threaded", "serial", {"faster", "unchanged", "inconclusive"}),
            ("serial", "threaded", {"slower", "unchanged"}),
            ("threaded", "again", {"faster", "slower"}),
        ]:
            sound.append(is_sound(f"diff, {base} then {new}", trials.diff(base, new), false))
    return 0 if all(sound) else 1


if __name__ == "__main__":
    sys.exit(main())
