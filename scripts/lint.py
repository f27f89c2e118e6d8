#!/usr/bin/env python3
"""Run clang-format, ruff and mypy on everything, and clang-tidy on what has changed."""

import argparse
import subprocess
import sys
from pathlib import Path

from tidy import ROOT, tidy


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout


def succeeds(*command: str | Path) -> bool:
    return subprocess.run(command, cwd=ROOT, check=False).returncode == 0


def tracked(*patterns: str) -> list[str]:
    listed = output_of(
        "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", *patterns
    )
    return [name for name in listed.split("\0") if (ROOT / name).is_file()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "build", nargs="?", default="build/lint", help="a build folder with IRON_UNITY_BUILD off"
    )
    parser.add_argument("--format", action="store_true", help="rewrite the files' layout instead")
    options = parser.parse_args()
    cpp = tracked("*.cpp", "*.h", "*.m", "*.mm")
    if options.format:
        verdicts = [succeeds("clang-format-22", "-i", *cpp), succeeds("ruff", "format")]
    else:
        sources = {ROOT / name for name in tracked("*.cpp", "*metal_host/*.m", "*metal_host/*.mm")}
        settings = output_of("clang-tidy-22", "--version") + "".join(
            (ROOT / name).read_text() for name in tracked("*.clang-tidy")
        )
        verdicts = [
            succeeds("clang-format-22", "--dry-run", "--Werror", *cpp),
            succeeds("ruff", "format", "--check"),
            succeeds("ruff", "check"),
            succeeds("mypy"),
            tidy(Path(options.build).resolve(), sources, settings),
        ]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
