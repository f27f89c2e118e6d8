"""Time Iron's library beside PyTorch, Triton, cuBLAS and cuDNN on one GPU, and check every output.

Prints a Markdown table. Exits 1 if a floor is missed, or if any side fails or is wrong.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from vendors import library, workers
from vendors.plot import plot
from vendors.results import table
from vendors.rows import ROWS

HERE = Path(__file__).resolve().parent


def build_bridge(prefix: Path, folder: Path) -> Path:
    configure = ["-S", str(HERE), "-B", str(folder), "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}"]
    for arguments in (configure, ["--build", str(folder), "--target", "library_for_torch"]):
        done = subprocess.run(["cmake", *arguments], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            print(done.stdout, done.stderr, file=sys.stderr)
            sys.exit(2)
    return folder.resolve() / "liblibrary_for_torch.so"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="an installed Iron, or its build folder")
    parser.add_argument(
        "-f", "--filter", action="append", help="only rows with this in their name; may be repeated"
    )
    parser.add_argument("--plot", type=Path, metavar="FILE.svg", help="also draw the ratios")
    parser.add_argument(
        "--build", type=Path, metavar="DIR", help="build the bridge to Iron here, and keep it"
    )
    options = parser.parse_args()
    rows = [row for row in ROWS if any(part in row.target.name for part in options.filter or [""])]
    if not rows:
        names = ", ".join(dict.fromkeys(row.target.name for row in ROWS))
        parser.error(f"no row matches: the names are {names}")
    if options.plot and not options.plot.parent.is_dir():
        parser.error(f"there is no folder {options.plot.parent}")

    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # Each row has a process of its own.
    with tempfile.TemporaryDirectory() as folder:
        library.load(build_bridge(options.prefix.resolve(), options.build or Path(folder)))
        results = workers.run(rows)

    machine = next((result.machine for result in results if result.machine), "")
    print(f"{machine}\n\n{table(results)}")
    for result in results:
        for problem in result.problems:
            print(f"\n{result.target.name}, {result.target.work}: {problem}", file=sys.stderr)
    if options.plot:
        options.plot.write_text(plot(results, machine))
    return 0 if all(result.passed for result in results) else 1


if __name__ == "__main__":
    sys.exit(main())
