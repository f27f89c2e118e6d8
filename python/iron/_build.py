"""Building C++ kernels with the `iron` command, and loading the result."""

import contextlib
import fcntl
import hashlib
import json
import os
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from . import _core
from ._errors import CompileError, UsageError

COMMAND = Path(_core.__file__).parent / "_prefix" / "bin" / "iron"

_KEPT_PROJECTS = 8  # Each has a precompiled header of some 80 MiB.

_loaded: dict[str, list[list[_core.Kernel]]] = {}
_lock = threading.Lock()


def _digest(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()[:32]


def project_kernels(root: Path) -> list[list[_core.Kernel]]:
    """Build what is stale, and return each kernel at each of its dtypes."""
    command = [str(COMMAND), "build", "--library"]
    with subprocess.Popen(
        command, cwd=root, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as build:
        try:
            path, words = build.communicate()
        except BaseException:
            build.terminate()  # It then stops its compilers, which a kill would leave running.
            raise
    if build.returncode != 0:
        raise CompileError(words.decode(errors="replace").strip())

    # The loader knows a library by its path, so each version gets one of its own.
    product = Path(os.fsdecode(path.removesuffix(b"\n")))
    contents = product.read_bytes()
    version = _digest(contents)
    with _lock:
        if version not in _loaded:
            with tempfile.NamedTemporaryFile(dir=product.parent, prefix=version) as copy:
                copy.write(contents)
                copy.flush()
                _loaded[version] = _core.load_library(copy.name)
        return _loaded[version]


def _write_once(path: Path, text: str) -> None:
    if path.is_file() and path.read_text("utf-8") == text:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as draft:
        draft.write(text)
    os.replace(draft.name, path)


def _trim(folder: Path) -> None:
    """Remove the least recently used projects, but none of the last minute or being built."""
    with contextlib.suppress(OSError):  # Another process may be doing the same.
        by_use = sorted((root.stat().st_mtime, root) for root in folder.glob("[0-9a-f]" * 32))
        for used, root in by_use[:-_KEPT_PROJECTS]:
            if used > time.time() - 60:
                return
            descriptor = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)  # `iron` shares this lock.
                shutil.rmtree(root)
            finally:
                os.close(descriptor)


def _cache_folder() -> Path:
    cache = os.environ.get("IRON_CACHE_DIR") or Path(
        os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "iron"
    )
    return Path(cache, "python").absolute()


def file_for(name: str, text: str) -> Path:
    """Return a file in the user's cache that has this text, for findings to quote."""
    file = _cache_folder() / "sources" / _digest(text.encode()) / name
    _write_once(file, text)
    return file


def project_for(file: Path, flags: Sequence[str]) -> Path:
    """Return a project in the user's cache that has only this file."""
    if any(letter in str(file) for letter in '"\n'):
        raise UsageError(f"C++ cannot include {file}, whose path has a quote or a line break")
    root = _cache_folder() / _digest(repr((file, flags, COMMAND)).encode())
    listed = json.dumps(list(flags), ensure_ascii=False)
    _write_once(root / "iron.toml", f"[runner]\nflags = {listed}\n")
    _write_once(root / "src" / "kernels.cpp", f'#include "{file}"\n')
    root.touch()
    _trim(root.parent)
    return root
