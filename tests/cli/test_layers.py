"""Folders depend on each other in one direction, and as docs/architecture.md says."""

import graphlib
import re
from collections import Counter, defaultdict
from pathlib import PurePath

from conftest import REPOSITORY

SOURCE = REPOSITORY / "src"


def includes():
    """Yield each file under src, with each file there that it includes."""
    for path in sorted(SOURCE.rglob("*")):
        if path.suffix in (".h", ".cpp", ".mm"):
            for name in re.findall(r'^#include "(.+)"', path.read_text(), re.M):
                if (SOURCE / name).exists():
                    yield path.relative_to(SOURCE), PurePath(name)


def documented_uses():
    page = (REPOSITORY / "docs" / "architecture.md").read_text()
    rows = re.findall(r"^\| `src/(\w+)/` \|.*\|(.*)\|$", page, re.M)
    return {folder: set(re.findall(r"\w+", uses)) for folder, uses in rows}


def test_a_folder_includes_only_those_that_the_manual_puts_under_it():
    uses = documented_uses()
    assert set(uses) == {folder.name for folder in SOURCE.iterdir() if folder.is_dir()}
    under = {}
    for folder in graphlib.TopologicalSorter(uses).static_order():
        under[folder] = {folder, "support"}.union(*(under[used] for used in uses[folder]))
    pairs = list(includes())
    assert len(pairs) > 1000
    assert [(a, b) for a, b in pairs if b.parts[0] not in under[a.parts[0]]] == []


def test_folders_beside_each_other_make_no_cycle():
    uses = defaultdict(set)
    for file, header in includes():
        for depth in range(1, min(len(file.parts), len(header.parts))):
            if file.parts[:depth] != header.parts[:depth]:
                uses[file.parts[:depth]].add(header.parts[:depth])
                break
    assert ("runtime", "msl") in uses["runtime", "sim"]
    graphlib.TopologicalSorter(uses).prepare()


def test_the_cli_knows_no_device():
    reached = {str(b.parent) for a, b in includes() if a.parts[0] == "cli" and "runtime" in b.parts}
    assert reached == {"runtime/bundle"}


def test_no_folder_is_too_long_to_take_in():
    files = Counter(
        path.parent
        for top in ("src", "include", "tests")
        for path in (REPOSITORY / top).rglob("*")
        if path.is_file() and path.suffix != ".pyc"
    )
    assert SOURCE / "runtime" / "sim" in files
    assert [folder for folder, count in files.items() if count > 40] == []


def test_public_headers_include_only_each_other_and_the_standard_library():
    headers = [*REPOSITORY.glob("include/**/*.h"), *REPOSITORY.glob("kernels/include/**/*.h")]
    names = {name for h in headers for name in re.findall(r"^#include (\S+)", h.read_text(), re.M)}
    assert "<iron/dtype.h>" in names
    assert [name for name in names if not re.fullmatch(r"<(\w+|iron/[\w/]+\.h)>", name)] == []
