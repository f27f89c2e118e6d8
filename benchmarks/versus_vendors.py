"""Time Iron's library beside PyTorch, Triton, cuBLAS and cuDNN on one GPU, and check every output.

It needs the `iron` package, and prints a Markdown table.
Exits 1 if a floor is missed, or if any side fails or is wrong.
"""

import argparse
import os
import sys
from pathlib import Path

from vendors import workers
from vendors.plot import plot
from vendors.results import print_problems, table
from vendors.rows import ROWS
from vendors.tile_launch import tile_kernels


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "-f", "--filter", action="append", help="only rows with this in their name; may be repeated"
    )
    parser.add_argument("--plot", type=Path, metavar="FILE.svg", help="also draw the ratios")
    options = parser.parse_args()
    rows = [row for row in ROWS if any(part in row.target.name for part in options.filter or [""])]
    if not rows:
        names = ", ".join(dict.fromkeys(row.target.name for row in ROWS))
        parser.error(f"no row matches: the names are {names}")
    if options.plot and not options.plot.parent.is_dir():
        parser.error(f"there is no folder {options.plot.parent}")

    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # Each row has a process of its own.
    tile_kernels()  # Built once, before those start.
    results = workers.run(rows)

    machine = next((result.machine for result in results if result.machine), "")
    print(f"{machine}\n\n{table(results)}")
    print_problems(results)
    if options.plot:
        options.plot.write_text(plot(results, machine))
    return 0 if all(result.passed for result in results) else 1


if __name__ == "__main__":
    sys.exit(main())
