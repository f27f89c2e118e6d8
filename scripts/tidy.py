"""Run clang-tidy on what has changed.

A file has changed unless it, the project's headers that it includes, its flags and the linter's
settings are all as they were in some run that passed. That needs no history, so it works in a
fresh clone.

Most of the time goes on headers, so the changed files of a folder are first tried as one text. If
that fails, perhaps only because two of them clash, each is checked by itself.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "iron-lint"


@dataclass(frozen=True)
class Unit:
    source: Path
    command: tuple[str, ...]  # Without the source and the output


def units_in(build: Path) -> list[Unit]:
    units = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        units.append(Unit(Path(entry["file"]), tuple(words[: words.index("-o")])))
    return units


@functools.cache
def includes_of(file: Path, folders: tuple[Path, ...]) -> set[Path]:
    names = re.findall(
        r'^\s*#\s*(?:include|import)\s*["<](.+?)[">]', file.read_text(errors="replace"), re.M
    )
    places = (folder / name for name in names for folder in (file.parent, *folders))
    return {place.resolve() for place in places if place.is_file()}


def stamp_of(unit: Unit, settings: str) -> Path:
    folders = tuple(Path(word[2:]) for word in unit.command if word.startswith("-I"))
    inputs, pending = set(), {unit.source}
    while pending:
        inputs |= pending
        pending = set().union(*(includes_of(file, folders) for file in pending)) - inputs
    key = hashlib.sha256((settings + " ".join(unit.command).replace(str(ROOT), "")).encode())
    for file in sorted(inputs):
        key.update(file.read_bytes())
    return PASSED / key.hexdigest()


def joined(units: list[Unit]) -> str:
    """Return their text, less the includes that an earlier one has."""
    lines: list[str] = []
    for unit in units:
        earlier = {line for line in lines if line.startswith("#include")}
        lines += [line for line in unit.source.read_text().splitlines() if line not in earlier]
    return "\n".join(lines) + "\n"


def complaints(units: list[Unit]) -> str:
    """Check their text in the place of the first, since some checks pass over included files."""
    first = units[0]
    with tempfile.TemporaryDirectory() as folder:
        text, overlay = Path(folder, "joined.cpp"), Path(folder, "overlay.json")
        text.write_text(joined(units))
        root = {"type": "file", "name": str(first.source), "external-contents": str(text)}
        overlay.write_text(json.dumps({"version": 0, "use-external-names": False, "roots": [root]}))
        command = ["clang-tidy-22", "--quiet", f"--vfsoverlay={overlay}", str(first.source)]
        done = subprocess.run(
            [*command, "--", *first.command[1:]], capture_output=True, text=True, check=False
        )
    return "" if done.returncode == 0 else done.stdout or done.stderr or f"{first.source}: crashed"


def tidy(build: Path, sources: set[Path], settings: str) -> bool:
    stamps = {unit: stamp_of(unit, settings) for unit in units_in(build) if unit.source in sources}
    for source in sorted(sources - {unit.source for unit in stamps}):
        print(f"clang-tidy: skipping {source.relative_to(ROOT)}, whose headers are not installed")
    changed = [unit for unit, stamp in stamps.items() if not stamp.exists()]
    print(f"clang-tidy: {len(changed)} of {len(stamps)} files have changed", flush=True)
    batches = defaultdict(list)
    for unit in changed:
        batches[unit.source.parent, unit.command].append(unit)

    def check(units: list[Unit]) -> bool:
        found = complaints(units)
        if not found:
            for unit in units:
                stamps[unit].touch()
        elif len(units) == 1:
            print(found, flush=True)
        return not found

    PASSED.mkdir(parents=True, exist_ok=True)
    together = sorted((units for units in batches.values() if len(units) > 1), key=len)[::-1]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(check, together))
        verdicts = list(pool.map(check, [[unit] for unit in changed if not stamps[unit].exists()]))
    return all(verdicts)
