"""Building and running the small Metal hosts of this folder."""

import functools
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import PREFIX, iron, succeeds

FOLDER = Path(__file__).resolve().parent
SDK = PREFIX / "lib" / "iron" / "metal-host"
XCRUN = SDK / "bin" / "xcrun"
CLANG = shutil.which("clang") or "clang-22"

needs_host = pytest.mark.skipif(not XCRUN.exists(), reason="this Iron has no iron-metal-host")


@functools.cache
def flags():
    command = ["pkg-config", "--cflags", "--libs", "iron-metal-host"]
    environment = os.environ | {"PKG_CONFIG_PATH": str(PREFIX / "lib" / "pkgconfig")}
    return shlex.split(subprocess.check_output(command, env=environment, text=True))


def xcrun(folder, *arguments):
    return iron(folder, "-sdk", "macosx", *arguments, program=(XCRUN,))


def build(folder, source, *options):
    """Return a function that runs the program, with variables as its keywords."""
    succeeds(xcrun(folder, "metal", FOLDER / "kernels.metal"))
    succeeds(iron(folder, "-g", *options, FOLDER / source, *flags(), "-o", "host", program=[CLANG]))
    return functools.partial(iron, folder, program=(folder / "host",))


def line_of(file, mark):
    """Return "FILE:LINE" for the line that ends in this comment."""
    lines = (FOLDER / file).read_text().splitlines()
    (number,) = [i for i, line in enumerate(lines, 1) if line.endswith(f"// {mark}")]
    return f"{file}:{number}"
