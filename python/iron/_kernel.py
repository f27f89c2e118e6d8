"""A loaded kernel. The first launch of each signature comes here, and later ones stay in C++."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any, SupportsIndex

from . import _arrays, _core
from ._errors import UsageError
from ._sources import CudaSource, DslSource, Dtypes, Source

Size = SupportsIndex | Sequence[SupportsIndex]
_Tensor = tuple[str, list[int]]  # A dtype and a shape

skips_launches = ContextVar("iron.skips_launches", default=False)
"""Set while PyTorch runs a function only to learn the shapes of its results."""

_captured: list[
    _core.CompiledKernel
] = []  # A CUDA graph may outlive the `Kernel` that it launched.


def _skip(*arguments: object, **keywords: object) -> None:
    pass


def _bits(dtype: str) -> str:
    return "8" if dtype == "boolean" or dtype.startswith("f8") else dtype.lstrip("bfiu")


@dataclass(frozen=True)
class Project:
    root: Path
    winners: _core.Winners


class Kernel:
    """A kernel from `iron.load`, which is launched as `kernel[groups, group_size](arguments)`.

    Each size is an integer or up to three. Arguments are tensors and numbers, in the order that the
    kernel declares them or by name, and constants are passed by name. The launch is on the tensors'
    device and its current stream. The first with new dtypes, constants or group size compiles.
    """

    def __init__(self, source: Source, project: Project | None) -> None:
        self._source = source
        self._project = project
        self._compiled: dict[object, _core.CompiledKernel] = {}
        self._launcher = _core.Launcher(source.name, source.constants, project is not None)

    @property
    def name(self) -> str:
        """The name that it has in its source."""
        return self._source.name

    def __repr__(self) -> str:
        return f"<iron.Kernel {self.name}>"

    def __deepcopy__(self, memo: object) -> "Kernel":
        return self  # So that a model which holds one can be copied

    def __getitem__(self, grid: tuple[Size, Size]) -> Callable[..., None]:
        if skips_launches.get():
            return _skip
        if type(grid) is not tuple or len(grid) != 2:
            raise UsageError(f"launch it as {self.name}[groups, group_size], and not with {grid!r}")
        return self._launcher.bound(self, grid[0], grid[1], False)

    def threads(self, count: Size, group_size: Size) -> Callable[..., None]:
        """Return a launch of exactly so many threads, with smaller groups at the edges."""
        if skips_launches.get():
            return _skip
        return self._launcher.bound(self, count, group_size, True)

    def with_dtype(self, dtype: str) -> "Kernel":
        """Return a DSL kernel at one `T`, such as "f16", or one `T` and `U`, such as "f16,i8"."""
        instances = self._source.instances if isinstance(self._source, DslSource) else []
        chosen = [kernel for kernel in instances if kernel.dtype == dtype]
        if not chosen:
            listed = ", ".join(repr(kernel.dtype) for kernel in instances) or "none"
            raise UsageError(f"{self.name} has no dtype {dtype!r}: it lists {listed}")
        return Kernel(DslSource(chosen), self._project)

    def winner(
        self, *arguments: Any, shape: Sequence[int] | None = None, variant: str = ""
    ) -> dict[str, Any]:
        """Return what `iron tune` chose for a launch with these arguments, or an empty dict.

        It has every value that was varied, and the group's size as "group". It is the winner whose
        shape is nearest to `shape`, which by default is that of the first tensor.
        """
        tensors = [one if hasattr(one, "__dlpack__") else None for one in arguments]
        dtypes = Dtypes([None if one is None else _arrays.dtype_name(one) for one in tensors], {})
        if shape is None:
            shape = next((one.shape for one in tensors if one is not None), ())
        device = _core.open_device(_core.device_for(*(one for one in tensors if one is not None)))
        return self._winner(self._source.choose(dtypes), device, dtypes, shape, variant)

    def _winner(
        self,
        kernel: _core.Kernel,
        device: _core.OpenDevice,
        dtypes: Dtypes,
        shape: Sequence[int],
        variant: str = "",
    ) -> dict[str, Any]:
        if self._project is None:
            return {}
        file = self._source.file
        name = f"{file.relative_to(self._project.root)}:{kernel.name}" if file else kernel.name
        dtype = dtypes.first() if file else kernel.dtype
        tuned = self._source.as_tuned(kernel)
        values, warning = self._project.winners.nearest(
            tuned, device, name, dtype, variant, list(shape)
        )
        if warning:
            warnings.warn(warning, stacklevel=3)
        return values

    def _name_at(self, place: int, positional: int, keywords: Mapping[str, Any]) -> str:
        if place >= positional:
            return list(keywords)[place - positional]
        constants = self._source.compile_constants(keywords)
        try:
            parameters = self._source.example().parameters(constants)
        except UsageError:  # Which parameters a Metal kernel has may depend on a missing constant.
            parameters = []
        names = [parameter.name for parameter in parameters if parameter.kind != "constant"]
        return names[place] if place < len(names) and names[place] else f"argument {place + 1}"

    def _specialize(
        self,
        device: _core.OpenDevice,
        grid: _core.Grid,
        tensors: Sequence[_Tensor | None],
        keywords: Mapping[str, Any],
    ) -> tuple[_core.CompiledKernel, list[tuple[int, object]]]:
        """Return the code, and for each parameter a place in the call or else a fixed value."""
        positional = len(tensors) - len(keywords)
        given = [tensor[0] if tensor else None for tensor in tensors]
        dtypes = Dtypes(given[:positional], dict(zip(keywords, given[positional:], strict=True)))
        kernel = self._source.choose(dtypes)
        shape = next((tensor[1] for tensor in tensors if tensor), [])
        winner = self._winner(kernel, device, dtypes, shape)
        constants = self._source.compile_constants({**winner, **keywords})
        compiled = self._compile(kernel, device, grid, constants)

        parameters = compiled.parameters
        places = self._places([one.name for one in parameters], positional, keywords)
        sources: list[tuple[int, object]] = []
        for parameter in parameters:
            name = parameter.name
            if name in places:
                self._check_width(parameter, given[places[name]])
            elif parameter.is_used and name not in winner:
                raise UsageError(f"{self.name}: '{name}' is missing: {_takes(parameters)}")
            sources.append((places.get(name, len(tensors)), winner.get(name)))
        if isinstance(self._source, CudaSource) and "shared_bytes" in places:
            sources.append((places["shared_bytes"], None))
        return compiled, sources

    def _compile(
        self,
        kernel: _core.Kernel,
        device: _core.OpenDevice,
        grid: _core.Grid,
        constants: dict[str, Any],
    ) -> _core.CompiledKernel:
        version = kernel.name if self._source.file else (kernel, _core.specialization_of(grid))
        key = (device, version, repr(sorted(constants.items())))
        if key not in self._compiled:
            compiled = self._compiled.setdefault(key, kernel.compile(device, grid, constants))
            if device.name.startswith("cuda"):
                _captured.append(compiled)
        return self._compiled[key]

    def _places(
        self, names: Sequence[str], positional: int, keywords: Mapping[str, Any]
    ) -> dict[str, int]:
        # The fields of a CUDA kernel's structs are only ever passed by name.
        ordered = [name for name in names if "." not in name]
        if positional > len(ordered):
            raise UsageError(
                f"{self.name} takes {len(ordered)} arguments ({', '.join(ordered)}), and was given "
                f"{positional}" + (": pass constants by name" if self._source.constants else "")
            )
        places = {name: place for place, name in enumerate(ordered[:positional])}
        known = [*names, *(["shared_bytes"] if isinstance(self._source, CudaSource) else [])]
        for place, name in enumerate(keywords, positional):
            if name in self._source.constants:
                continue
            if name in places:
                raise UsageError(f"{self.name}: '{name}' is given twice")
            if name not in known:
                listed = ", ".join([*known, *filter(str.isidentifier, self._source.constants)])
                raise UsageError(f"{self.name} has no parameter '{name}': it has {listed}")
            places[name] = place
        return places

    def _check_width(self, parameter: _core.Parameter, given: str | None) -> None:
        # C++ may pass integers as raw memory, but here they are likelier i64 indices or pixels.
        wanted = parameter.dtype
        is_typed = (
            self._source.file and parameter.kind == "tensor" and wanted not in ("", "i8", "u8")
        )
        if is_typed and given and "f" not in given and _bits(given) != _bits(wanted):
            raise UsageError(f"{self.name}: '{parameter.name}' takes {wanted}, and holds {given}")


def _takes(parameters: Sequence[_core.Parameter]) -> str:
    return f"it takes {len(parameters)} arguments ({', '.join(one.name for one in parameters)})"
