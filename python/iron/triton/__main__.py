"""Run a program with its Triton kernels going through Iron.

On cpu and sim, the tensors that it puts on "cuda" stay in the host's memory.
"""

import argparse
import runpy
import sys
from contextlib import ExitStack
from pathlib import Path

from .._errors import Error
from . import enable
from ._session import running_on


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m iron.triton", description=__doc__)
    parser.add_argument("--device", help="cuda, cpu, or sim for the checker")
    parser.add_argument("--arch", help="on sim, check the code for this GPU too, such as sm_90")
    parser.add_argument("--seed", type=int, default=0, help="shuffle the checker's programs")
    parser.add_argument(
        "--allow", action="append", default=[], metavar="KIND", help="ignore such findings"
    )
    parser.add_argument("-m", dest="module", nargs=argparse.REMAINDER, help="run a module")
    parser.add_argument("script", nargs=argparse.REMAINDER, help="a file, and its arguments")
    return parser


def main() -> None:
    parser = _parser()
    options = parser.parse_args()
    sys.argv = (options.module or []) + options.script
    if not sys.argv:
        parser.error("give a script, or -m and a module")
    if not options.module and not Path(sys.argv[0]).exists():
        parser.error(f"there is no file {sys.argv[0]}")
    name = options.device or ("sim" if options.arch else None)
    if (options.seed or options.allow) and not (name or "").startswith("sim"):
        parser.error("--seed and --allow are for --device sim")
    with ExitStack() as stack:
        try:
            stack.enter_context(
                running_on(name, options.arch, options.seed, options.allow) if name else enable()
            )
        except (Error, ImportError) as error:
            parser.error(str(error))
        if options.module:
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        else:
            sys.path[0] = str(Path(sys.argv[0]).resolve().parent)
            runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
