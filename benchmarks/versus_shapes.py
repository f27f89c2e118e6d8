"""Time Iron's library beside PyTorch on shapes of real models that a seed draws, on one GPU.

It needs the `iron` package, and prints each family's spread as a Markdown table.
Exits 1 if a floor is missed, or if any side fails or is wrong.
"""

import argparse
import os
import sys

from shapes.families import FAMILIES, HEADINGS
from vendors import workers
from vendors.results import markdown, print_problems, table

ROWS_AT_ONCE = 160  # Their tensors all stay in the GPU's memory until they are timed.


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [family.name for family in FAMILIES]
    parser.add_argument("-f", "--family", action="append", choices=names, help="may be repeated")
    parser.add_argument(
        "--seed", type=int, default=7000, help="the defaults were tuned on lower ones"
    )
    parser.add_argument("--shapes", type=int, default=40, help="of each family")
    parser.add_argument(
        "--clean-l2", action="store_true", help="flush L2 by reading, and not by writing"
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="also show each shape")
    options = parser.parse_args()
    if options.shapes < 1:
        parser.error("--shapes is 1 or more")
    families = [family for family in FAMILIES if family.name in (options.family or names)]

    rows = [row for family in families for row in family.rows(options.seed, options.shapes)]
    results = []
    for first in range(0, len(rows), ROWS_AT_ONCE):
        some = rows[first : first + ROWS_AT_ONCE]
        results += workers.run(some, processes=os.cpu_count(), clean_l2=options.clean_l2)
    print(next((result.machine for result in results if result.machine), ""), end="\n\n")
    if options.verbose:
        print(table(results), end="\n\n")
    lines, verdicts = zip(*(family.summary(results) for family in families), strict=True)
    print(markdown([HEADINGS, *lines]))
    print_problems(results)
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
