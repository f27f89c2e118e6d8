"""Finding the kernels of a file or a project."""

import errno
import os
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from . import _build, _core
from ._errors import UsageError
from ._kernel import Kernel, Project
from ._sources import CudaSource, DslSource, FileOptions, Source, cuda_sources, metal_sources

_CPP = (".cpp", ".cc", ".cxx", ".c++", ".C", ".CPP")


class Kernels:
    """What `iron.load` found: `kernels.name` or `kernels["name"]`. Iterating gives the names."""

    def __init__(
        self, path: Path, sources: Iterable[Source], project: Project | None, options: FileOptions
    ) -> None:
        self._path, self._project, self._options = path, project, options
        self._sources: dict[str, list[Source]] = {}
        self._kernels: dict[str, Kernel] = {}
        for source in sources:
            self._sources.setdefault(source.name, []).append(source)

    def __getitem__(self, name: str) -> Kernel:
        if name not in self._kernels:
            self._kernels[name] = Kernel(self._source_of(name), self._project)
        return self._kernels[name]

    def __getattr__(self, name: str) -> Kernel:
        if name.startswith("__"):
            raise AttributeError(name)
        try:
            kernel = self[name]
        except KeyError as error:
            raise AttributeError(*error.args) from None
        self.__dict__[name] = kernel
        return kernel

    def __deepcopy__(self, memo: object) -> "Kernels":
        return self  # So that a model which holds them can be copied

    def __iter__(self) -> Iterator[str]:
        return iter(self._sources)

    def __len__(self) -> int:
        return len(self._sources)

    def __dir__(self) -> list[str]:
        return list(self._sources)

    def __repr__(self) -> str:
        return f"<iron.Kernels of {self._path}: {', '.join(self)}>"

    def _source_of(self, name: str) -> Source:
        found = self._sources.get(name, [])
        if len(found) > 1:
            files = " and ".join(str(source.file or "the project's C++") for source in found)
            raise UsageError(f"{name} is a kernel of {files}, so load one of those by itself")
        if found:
            return found[0]
        # Such as "ops::scale<float, 4>".
        for source in self._sources.get(name.partition("<")[0].rpartition("::")[2], []):
            if isinstance(source, CudaSource) and source.file:
                return CudaSource(name, source.file, self._options, is_template=False)
        listed = ", ".join(list(self)[:20]) or "none"
        raise KeyError(f"{self._path} has no kernel {name!r}: it has {listed}")


def load(
    path: str | os.PathLike[str],
    *,
    include: Sequence[str | os.PathLike[str]] = (),
    defines: Mapping[str, object] | None = None,
    fast_math: bool | None = None,
    std: str = "",
    link: Sequence[str | os.PathLike[str]] = (),
) -> Kernels:
    """Return the kernels of a .metal, .cu or .cpp file, or of a project's folder.

    Whatever is stale is built. After an edit, call this again to get the new kernels.

    Args:
        path: The file, or a folder that has an iron.toml.
        include: Folders to search for a file's headers.
        defines: Macros for a file.
        fast_math: For a .metal or .cu file. It is off by default, but `sim` reports what it would
            break in a .metal file unless this is False.
        std: The version of a .metal file's language, such as "metal3.2".
        link: Other .metal files of the same library.
    """
    place = Path(path).resolve()
    if not place.exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(path))
    if place.is_dir() or place.name == "iron.toml":
        if include or defines or fast_math is not None or std or link:
            raise UsageError("a project takes its folders, macros and fast_math from its iron.toml")
        return _load_project(place if place.is_dir() else place.parent)
    folders = [include] if isinstance(include, str | os.PathLike) else include
    options = FileOptions(
        [str(Path(folder).resolve()) for folder in folders],
        [
            f"{name}={int(value) if isinstance(value, bool) else value}"
            for name, value in (defines or {}).items()
        ],
        fast_math,
        std,
        links=[
            str(Path(file).resolve())
            for file in ([link] if isinstance(link, str | os.PathLike) else link)
        ],
    )
    if (std or link) and place.suffix != ".metal":
        raise UsageError("std and link are only for a .metal file")
    return Kernels(place, _sources_in(place, options), None, options)


def _sources_in(file: Path, options: FileOptions) -> Sequence[Source]:
    if not file.is_file() or file.suffix not in (".metal", ".cu", *_CPP):
        raise UsageError(f"iron.load takes a .metal, .cu or .cpp file or a project, and not {file}")
    if file.suffix == ".metal":
        return metal_sources(file, options)
    if file.suffix == ".cu":
        return cuda_sources(file, options)
    if options.fast_math:
        raise UsageError("a kernel in the DSL asks for fast_math() in its own body")
    flags = [f"-I{folder}" for folder in options.include] + [f"-D{d}" for d in options.defines]
    return [DslSource(one) for one in _build.project_kernels(_build.project_for(file, flags))]


def _metal_options(root: Path) -> FileOptions:
    manifest = root / "iron.toml"
    if not manifest.is_file():
        raise UsageError(f"{root} is no project, since it has no iron.toml")
    try:
        table = tomllib.loads(manifest.read_text("utf-8-sig")).get("metal", {})
        return FileOptions(
            [str(root / folder) for folder in table.get("include", [])],
            [str(define) for define in table.get("defines", [])],
            bool(table["fast_math"]) if "fast_math" in table else None,
            str(table.get("std", "")),
            [
                str(root / name) if (root / name).exists() else name
                for name in table.get("preinclude", [])
            ],
            [str(root / file) for file in table.get("link", [])],
        )
    except (ValueError, TypeError, AttributeError) as error:
        raise UsageError(f"cannot read {manifest}: {error}") from None


def _load_project(root: Path) -> Kernels:
    options = _metal_options(root)
    files = sorted(
        file
        for folder in ("src", "metal", "cuda")
        for file in (root / folder).rglob("*")
        if file.is_file() and not file.name.startswith(".")
    )
    sources: list[Source] = []
    if any(file.suffix in _CPP for file in files):
        sources += [DslSource(instances) for instances in _build.project_kernels(root)]
    for file in files:
        was_emitted = Path(f"{file}.json").exists()  # `iron build` writes a plan beside its code.
        if file.suffix in (".metal", ".cu") and not was_emitted:
            sources += _sources_in(file, options if file.suffix == ".metal" else FileOptions())
    tuning = root / "iron-tuning.json"
    project = Project(root, _core.Winners.load(str(tuning))) if tuning.exists() else None
    return Kernels(root, sources, project, FileOptions())
