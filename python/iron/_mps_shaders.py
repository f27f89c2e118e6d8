"""Shaders as `torch.mps.compile_shader` takes them: arguments bind to buffers by their places."""

import importlib.util
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _arrays, _build, _core
from ._errors import UsageError
from ._kernel import Kernel
from ._load import load

_CASTS = {
    "fp16": ("float16", "f16"),
    "bf16": ("bfloat16", "bf16"),
    "int32": ("int32", "i32"),
    "int16": ("int16", "i16"),
    "int8": ("int8", "i8"),
    "uint8": ("uint8", "u8"),
}


def _sizes(value: int | Sequence[int]) -> list[int]:
    return list(value) if isinstance(value, Sequence) else [value]


class Shader:
    """A kernel of `iron.compile_shader`."""

    thread_execution_width = 32

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        example = kernel._source.example()
        self._parameters = example.parameters({})
        self.max_threads_per_threadgroup = example.max_threads_per_group()

    def __call__(
        self,
        *arguments: Any,
        threads: int | Sequence[int] | None = None,
        group_size: int | Sequence[int] | None = None,
        arg_casts: str | Mapping[int, str] | None = None,
    ) -> None:
        """Launch it. By default it has a thread for each element of the first tensor."""
        name = self._kernel.name
        first = next((one for one in arguments if hasattr(one, "__dlpack__")), None)
        if first is None:
            raise UsageError(f"{name} needs a tensor, to tell which device it runs on")
        count = [math.prod(first.shape)] if threads is None else _sizes(threads)
        widest = max(1, min(count[0], self.max_threads_per_threadgroup))
        group = [widest] if group_size is None else _sizes(group_size)
        if group_size is not None and len(group) != len(count):
            raise UsageError(f"{name}: threads and group_size must have the same number of axes")
        bound: list[Any] = []
        for parameter in self._parameters:
            place = parameter.index
            if parameter.kind != "tensor" or place >= len(arguments):
                bound.append(None)
                continue
            cast = arg_casts.get(place) if isinstance(arg_casts, Mapping) else arg_casts
            bound.append(self._argument(parameter, arguments[place], cast, first))
        self._kernel.threads(count, group)(*bound)

    def _argument(self, parameter: _core.Parameter, value: Any, cast: str | None, like: Any) -> Any:
        if hasattr(value, "__dlpack__"):
            if min(_arrays.strides_of(value), default=0) < 0:
                raise UsageError(f"{self._kernel.name}: '{parameter.name}' has a negative stride")
            return _arrays.span_of(value)
        numbers = list(value) if isinstance(value, Sequence) else [value]
        is_float = bool(numbers) and isinstance(numbers[0], float)
        if cast is not None and cast not in _CASTS:
            raise UsageError(f"arg_casts takes {', '.join(_CASTS)}, and not {cast!r}")
        dtype, given = ("float32", "f32") if is_float else ("int64", "i64")
        if cast is not None and ("f" in cast) == is_float:
            dtype, given = _CASTS[cast]
        wanted = parameter.dtype
        if isinstance(value, Sequence) or not wanted:
            return _arrays.array_of(like, numbers, dtype)
        # PyTorch passes bytes, so a kernel gets the number only if its low bytes are enough.
        bits = 8 if wanted == "boolean" else int(wanted.lstrip("bfiu"))
        fits = wanted == given if is_float else "f" not in wanted and bits <= int(given[1:])
        if not fits:
            raise UsageError(
                f"{self._kernel.name}: '{parameter.name}' is {wanted}, and PyTorch would pass "
                f"{value!r} as {given}"
            )
        return value


class ShaderLibrary:
    """What `iron.compile_shader` returns. Its kernels are its attributes."""

    def __init__(self, source: str) -> None:
        # PyTorch's own headers, such as c10/metal/utils.h, come with it on a Mac.
        torch = importlib.util.find_spec("torch")
        include = [Path(torch.origin).with_name("include")] if torch and torch.origin else []
        file = _build.file_for("shader.metal", source)
        self._kernels = load(file, include=include, fast_math=False)

    def __getattr__(self, name: str) -> Shader:
        if name.startswith("__"):
            raise AttributeError(name)
        shader = self.__dict__[name] = Shader(getattr(self._kernels, name))
        return shader

    def __dir__(self) -> list[str]:
        return list(self._kernels)


def compile_shader(source: str) -> ShaderLibrary:
    """Compile Metal source as `torch.mps.compile_shader` does.

    Its kernels run on the device of their tensors, or on the one of `iron.device`.
    """
    return ShaderLibrary(source)
