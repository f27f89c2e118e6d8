"""The three kinds of kernel, and how each picks its version for a call's dtypes."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import _core
from ._errors import UsageError

# What files call a dtype: in CUDA first, and then in the names of Metal's instantiations.
_SPELLINGS = {
    "f32": ("float", "f32", "float32"),
    "f16": ("__half", "f16", "half", "float16"),
    "bf16": ("__nv_bfloat16", "bf16", "bfloat", "bfloat16"),
    "i8": ("signed char", "i8", "char", "int8"),
    "u8": ("unsigned char", "u8", "uchar", "uint8"),
    "i16": ("short", "i16", "int16"),
    "u16": ("unsigned short", "u16", "ushort", "uint16"),
    "i32": ("int", "i32", "int32"),
    "u32": ("unsigned", "u32", "uint", "uint32"),
    "i64": ("long long", "i64", "long", "int64"),
    "u64": ("unsigned long long", "u64", "ulong", "uint64"),
}
_DTYPE_OF = {word: dtype for dtype, words in _SPELLINGS.items() for word in words}


@dataclass(frozen=True)
class Dtypes:
    """Those of a call's arguments, with None for what is no tensor."""

    positional: Sequence[str | None]
    named: Mapping[str, str | None]

    def first(self) -> str:
        return next(filter(None, [*self.positional, *self.named.values()]), "")


@dataclass(frozen=True)
class FileOptions:
    include: Sequence[str] = ()
    defines: Sequence[str] = ()
    fast_math: bool | None = None
    standard: str = ""
    preincludes: Sequence[str] = ()
    links: Sequence[str] = ()

    def metal_file(self, file: Path, name: str = "", *first_defines: str) -> _core.MetalFile:
        defines = [*first_defines, *self.defines]  # The last of a macro counts.
        return _core.MetalFile(
            str(file),
            name,
            self.include,
            defines,
            self.fast_math,
            self.standard,
            self.preincludes,
            self.links,
        )


class Source(ABC):
    """A kernel at each dtype that it has."""

    name: str
    constants: Sequence[str] = ()
    file: Path | None = None
    """That of a kernel which is not in the DSL."""

    @abstractmethod
    def choose(self, dtypes: Dtypes) -> _core.Kernel:
        """Return the version for these tensors."""

    @abstractmethod
    def example(self) -> _core.Kernel:
        """Return any version, for the names of its parameters."""

    def as_tuned(self, kernel: _core.Kernel) -> _core.Kernel:
        """Return a version as a setup names it, without the manifest's options."""
        return kernel

    def compile_constants(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return those of the keywords that go to the compiler."""
        return {name: value for name, value in given.items() if name in self.constants}


class DslSource(Source):
    def __init__(self, instances: Sequence[_core.Kernel]) -> None:
        self.instances = instances
        self.name = instances[0].name
        self.constants = [p.name for p in instances[0].parameters({}) if p.kind == "constant"]

    def example(self) -> _core.Kernel:
        return self.instances[0]

    def choose(self, dtypes: Dtypes) -> _core.Kernel:
        left = {
            kernel: [p for p in kernel.parameters({}) if p.kind != "constant"]
            for kernel in self.instances
        }
        for place, parameter in enumerate(left[self.instances[0]]):
            is_positional = place < len(dtypes.positional)
            given = dtypes.positional[place] if is_positional else dtypes.named.get(parameter.name)
            if given is None or parameter.kind != "tensor":
                continue
            wanted = {kernel: parameters[place].dtype for kernel, parameters in left.items()}
            accepted = {given, *(("i4", "u4", "f4e2m1") if given == "u8" else ())}
            left = {kernel: left[kernel] for kernel in left if wanted[kernel] in accepted}
            if not left:
                listed = " or ".join(dict.fromkeys(wanted.values()))
                raise UsageError(
                    f"{self.name}: '{parameter.name}' takes {listed} here, and holds {given}"
                )
        if len(left) > 1:
            choices = ", ".join(repr(kernel.dtype) for kernel in left)
            raise UsageError(
                f"{self.name}: the tensors do not settle its dtype, so call with_dtype with one of "
                f"{choices}"
            )
        return next(iter(left))


class MetalSource(Source):
    """One kernel, under the dtype "", or the instantiations of a template under theirs."""

    file: Path

    def __init__(
        self,
        name: str,
        file: Path,
        options: FileOptions,
        constants: Sequence[str],
        versions: Mapping[str, str],
    ) -> None:
        self.name, self.file, self.constants = name, file, constants
        self.versions = {
            dtype: options.metal_file(file, version, "IRON_CHECK_BOUNDS=1").kernel()
            for dtype, version in versions.items()
        }

    def example(self) -> _core.Kernel:
        return next(iter(self.versions.values()))

    def choose(self, dtypes: Dtypes) -> _core.Kernel:
        kernel = self.versions.get("") or self.versions.get(dtypes.first())
        if kernel is None:
            raise UsageError(
                f"{self.name} has versions for {', '.join(self.versions)}, and its first tensor "
                f"holds {dtypes.first() or 'nothing'}"
            )
        return kernel

    def as_tuned(self, kernel: _core.Kernel) -> _core.Kernel:
        return FileOptions().metal_file(self.file, kernel.name).kernel()


class CudaSource(Source):
    def __init__(self, name: str, file: Path, options: FileOptions, is_template: bool) -> None:
        self.name, self.file, self.options, self.is_template = name, file, options, is_template

    def _named(self, name: str) -> _core.Kernel:
        options = self.options
        return _core.cuda_kernel(
            str(self.file), name, options.include, options.defines, bool(options.fast_math)
        )

    def example(self) -> _core.Kernel:
        return self._named(self.name)

    def choose(self, dtypes: Dtypes) -> _core.Kernel:
        if not self.is_template:
            return self._named(self.name)
        if dtypes.first() not in _SPELLINGS:
            raise UsageError(f'{self.name} is a template, so ask for it as ["{self.name}<float>"]')
        return self._named(f"{self.name}<{_SPELLINGS[dtypes.first()][0]}>")

    def compile_constants(self, given: Mapping[str, Any]) -> dict[str, Any]:
        # The fields of structs are only named, and each launch sets them.
        return {name: 0 for name in given if "." in name}


def metal_sources(file: Path, options: FileOptions) -> list[Source]:
    names, constants = options.metal_file(file).read()
    versions = {name: {"": name} for name in names}
    declared = set(names)
    for name in names:
        stem, _, suffix = name.rpartition("_")
        if stem and suffix in _DTYPE_OF and stem not in declared:
            versions.setdefault(stem, {})[_DTYPE_OF[suffix]] = name
    return [MetalSource(name, file, options, constants, found) for name, found in versions.items()]


def cuda_sources(file: Path, options: FileOptions) -> list[Source]:
    text = re.sub(r"//[^\n]*|/\*.*?\*/", " ", file.read_text("utf-8", "replace"), flags=re.S)
    text = re.sub(r"__(launch_bounds|cluster_dims)__\s*\((?:[^()]|\([^()]*\))*\)", " ", text)
    found = {}
    for declaration in re.split(r"[;{}]", text):
        if match := re.search(r"\b__global__\b[^(]*?(\w+)\s*\(", declaration):
            is_template = re.search(r"\btemplate\s*<", declaration[: match.start()]) is not None
            found[match[1]] = CudaSource(match[1], file, options, is_template)
    return list(found.values())
