"""Write a Triton kernel as MSL, as CUDA, or as a C launcher."""

import argparse
import ast
import runpy
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from .._errors import Error, UsageError
from . import emit, enable


def _assignment(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    try:
        return name, ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return name, value


def _grid(text: str) -> list[int]:
    return [int(size) for size in text.replace("x", ",").split(",")]


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m iron.triton.build", description=__doc__)
    add = parser.add_argument
    add("file", type=Path, help="a Python file, which is run as an import would run it")
    add("kernel", help="its name there")
    add(
        "arguments",
        nargs="*",
        type=_assignment,
        metavar="NAME=VALUE",
        help="a constant or an option, an example's number, or a type such as *fp16 or i32",
    )
    add(
        "--constant",
        action="append",
        default=[],
        type=_assignment,
        metavar="NAME=VALUE",
        help="fix a parameter that is no tl.constexpr",
    )
    add("--emit", default="msl,cuda", help="any of msl, cuda and ptx (default: %(default)s)")
    add("--grid", type=_grid, help="specialise CUDA for launches like this one, such as 32x32")
    add("--arch", default="", help="such as sm_90 (default: PTX for sm_80 and later)")
    add("--prefix", default="", help="of the names of the files and the launcher")
    add("-o", "--output", default=".", help="the folder to write in")
    return parser.parse_intermixed_args()


def _constant(value: Any) -> Any:
    """A name such as `tl.float16` is a dtype."""
    language = import_module("triton.language")
    is_dtype = isinstance(value, str) and value.startswith("tl.")
    return getattr(language, value.removeprefix("tl."), value) if is_dtype else value


def _build(options: argparse.Namespace) -> list[Path]:
    sys.path[0] = str(options.file.resolve().parent)
    names = runpy.run_path(str(options.file))
    if options.kernel not in names:
        raise UsageError(f"{options.file} has no kernel named '{options.kernel}'")
    fix = import_module("triton.language").constexpr
    return emit(
        names[options.kernel],
        {name: _constant(value) for name, value in options.arguments}
        | {name: fix(value) for name, value in options.constant},
        options.output,
        kinds=options.emit.split(","),
        grid=options.grid,
        arch=options.arch,
        prefix=options.prefix,
    )


def main() -> None:
    options = _parse()
    try:
        with enable():
            print(*_build(options), sep="\n")
    except (Error, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
