"""The projects beside these scripts, copied so that nothing is built in the checkout."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path


def program(name: str) -> str:
    """Return what names a program from any folder, such as a copy's."""
    return str(Path(name).absolute()) if "/" in name else name


@contextlib.contextmanager
def copy_of(name: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, name)
        shutil.copytree(
            Path(__file__).with_name(name), project, ignore=shutil.ignore_patterns("target")
        )
        yield project
