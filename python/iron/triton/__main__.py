"""`python -m iron.triton`: run a program with its Triton kernels going through Iron."""

import argparse
import runpy
import sys
from contextlib import nullcontext
from pathlib import Path

from .. import device
from . import enable


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m iron.triton", description=__doc__)
    parser.add_argument("--device", help="cuda, cpu, sim, or sim:sm_80 or the like")
    parser.add_argument("-m", dest="module", nargs=argparse.REMAINDER, help="run a module")
    parser.add_argument("script", nargs=argparse.REMAINDER, help="a file, and its arguments")
    options = parser.parse_args()
    sys.argv = (options.module or []) + options.script
    if not sys.argv:
        parser.error("give a script, or -m and a module")
    with enable(), device(options.device) if options.device else nullcontext():
        if options.module:
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        else:
            sys.path[0] = str(Path(sys.argv[0]).resolve().parent)
            runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
