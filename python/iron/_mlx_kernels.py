"""Kernels as `mx.fast.metal_kernel` takes them: a body, whose signature follows from each call."""

import importlib
import math
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _arrays, _build, _core
from ._errors import UsageError
from ._kernel import Kernel
from ._load import load

_LARGEST_CONSTANT_ARRAY = 7  # MLX puts the shortest inputs in `constant` memory.
_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
_TYPES = {
    "bool": "bool",
    "float32": "float",
    **{name: f"{name}_t" for name in ("float16", "bfloat16", *_INTEGERS)},
}
_VECTOR_ATTRIBUTES = """dispatch_threads_per_threadgroup grid_origin grid_size
thread_position_in_grid thread_position_in_threadgroup threadgroup_position_in_grid
threadgroups_per_grid threads_per_grid threads_per_threadgroup"""
_SCALAR_ATTRIBUTES = """dispatch_quadgroups_per_threadgroup dispatch_simdgroups_per_threadgroup
quadgroup_index_in_threadgroup quadgroups_per_threadgroup simdgroup_index_in_threadgroup
simdgroups_per_threadgroup thread_execution_width thread_index_in_quadgroup
thread_index_in_simdgroup thread_index_in_threadgroup threads_per_simdgroup"""
_ATTRIBUTES = {
    **dict.fromkeys(_VECTOR_ATTRIBUTES.split(), "uint3"),
    **dict.fromkeys(_SCALAR_ATTRIBUTES.split(), "uint"),
}


def _name_of(dtype: object) -> str:
    """Return "float32" for that dtype of MLX, PyTorch, NumPy or JAX, or for that string."""
    name = str(getattr(dtype, "__name__", dtype)).rpartition(".")[2].rstrip("_")
    if name not in _TYPES:
        raise UsageError(f"metal_kernel takes {', '.join(_TYPES)}, and not {dtype!r}")
    return name


def _is_array(value: object) -> bool:
    return _arrays.is_writable(value) and hasattr(value, "__dlpack__")


def _as_array(value: Any, like: Any) -> Any:
    if _is_array(value):
        return value
    host = importlib.import_module("numpy").asarray(value)
    # As in MLX, Python's own numbers have 32 bits.
    dtype = host.dtype.name if hasattr(value, "dtype") else host.dtype.name.replace("64", "32")
    return _arrays.array_of(like, host.ravel().tolist(), dtype).reshape(host.shape)


def _template_declaration(name: str, value: object) -> str:
    if isinstance(value, int):
        return f"{'bool' if isinstance(value, bool) else 'int'} {name}"
    return f"typename {name}"


def _template_argument(value: Any) -> str:
    return str(value).lower() if isinstance(value, int) else _TYPES[_name_of(value)]


def _three(sizes: Sequence[int], what: str) -> Sequence[int]:
    if not isinstance(sizes, Sequence) or len(sizes) != 3:
        raise UsageError(f"metal_kernel: {what} is three integers, and not {sizes!r}")
    return sizes


def metal_kernel(
    name: str,
    input_names: Sequence[str],
    output_names: Sequence[str],
    source: str,
    header: str = "",
    ensure_row_contiguous: bool = True,
    atomic_outputs: bool = False,
    compile_options: Mapping[str, str] | None = None,
) -> Callable[..., list[Any]]:
    """Return a kernel as `mx.fast.metal_kernel` does, which is called as that one's result is.

    It takes the arrays of PyTorch, NumPy or CuPy, and returns a list of new ones beside its
    first input. It runs on that input's device, or on the one of `iron.device`.
    """
    for word in (name, *input_names, *output_names):
        if not re.fullmatch(r"\w+", word):
            raise UsageError(f"metal_kernel: {word!r} is no name in Metal")
    if not output_names:
        raise UsageError("metal_kernel needs at least one output")
    math_mode = (compile_options or {}).get("math_mode", "safe")
    if math_mode not in ("safe", "relaxed", "fast") or set(compile_options or {}) - {"math_mode"}:
        raise UsageError("compile_options has only math_mode, which is safe, relaxed or fast")
    words = set(re.findall(r"\w+", source))
    compiled: dict[str, Kernel] = {}

    def bind_input(label: str, array: Any) -> dict[str, Any]:
        """Return the declarations that an input needs, with their arguments."""
        shape, strides = list(array.shape), _arrays.strides_of(array)
        packed = _arrays.packed_strides(shape)
        if strides != packed and (ensure_row_contiguous or min(strides) < 0):
            array, strides = _arrays.copy_of(array), packed
        space = "constant" if math.prod(shape) <= _LARGEST_CONSTANT_ARRAY else "device"
        element = f"const {space} {_TYPES[_name_of(array.dtype)]}"
        if not shape:
            return {f"{element}& {label}": array}
        bound = {f"{element}* {label}": _arrays.span_of(array)}
        if f"{label}_shape" in words:
            bound[f"constant int* {label}_shape"] = _arrays.array_of(array, shape, "int32")
        if f"{label}_strides" in words:
            bound[f"constant int64_t* {label}_strides"] = _arrays.array_of(array, strides, "int64")
        if f"{label}_ndim" in words:
            bound[f"constant int& {label}_ndim"] = len(shape)
        return bound

    def text_for(declarations: Sequence[str], template: Sequence[tuple[str, Any]]) -> str:
        parameters = [f"{one} [[buffer({index})]]" for index, one in enumerate(declarations)]
        parameters += [
            f"{kind} {one} [[{one}]]" for one, kind in _ATTRIBUTES.items() if one in words
        ]
        listed = ",\n    ".join(parameters)
        function = f"[[kernel]] void custom_kernel_{name}(\n    {listed}) {{\n{source}\n}}\n"
        if template:
            declared = ", ".join(_template_declaration(*pair) for pair in template)
            given = ", ".join(_template_argument(value) for _, value in template)
            instance = f"custom_kernel_{name}<{given}>"
            function = (
                f"template <{declared}>\n{function}"
                f'template [[host_name("custom_kernel_{name}")]] [[kernel]] '
                f"decltype({instance}) {instance};\n"
            )
        return f'#include "_mlx_prelude.metal"\n{header}\n{function}'

    def call(
        *,
        inputs: Sequence[Any],
        output_shapes: Sequence[Sequence[int]],
        output_dtypes: Sequence[object],
        grid: Sequence[int],
        threadgroup: Sequence[int],
        template: Sequence[tuple[str, Any]] | None = None,
        init_value: float | None = None,
        verbose: bool = False,
        stream: object = None,
    ) -> list[Any]:
        for what, given, names in (
            ("inputs", inputs, input_names),
            ("output_shapes", output_shapes, output_names),
            ("output_dtypes", output_dtypes, output_names),
        ):
            if len(given) != len(names):
                raise UsageError(f"{name}: {what} has {len(given)} items, and needs {len(names)}")
        if stream is not None:
            raise UsageError(f"{name} runs on its inputs' current stream, so stream must be None")
        like = next(filter(_is_array, inputs), None)
        like = importlib.import_module("numpy").empty(0) if like is None else like
        is_checked = _core.device_for(_arrays.empty(like, (1,), "uint8")).startswith("sim")

        bound: dict[str, Any] = {}
        for label, value in zip(input_names, inputs, strict=True):
            bound |= bind_input(label, _as_array(value, like))
        outputs = []
        for label, shape, dtype in zip(output_names, output_shapes, output_dtypes, strict=True):
            output = _arrays.empty(like, tuple(shape), _name_of(dtype))
            # What MLX leaves undefined should show, if the kernel counts on it.
            first = math.nan if is_checked and "float" in _name_of(dtype) else None
            first = first if init_value is None else init_value
            outputs.append(output if first is None else _arrays.copy_into(output, first))
            element = _TYPES[_name_of(dtype)]
            bound[f"device {f'atomic<{element}>' if atomic_outputs else element}* {label}"] = output

        text = text_for(list(bound), template or ())
        if verbose:
            print(f"Generated source code for `{name}`:\n```\n{text}```")
        if text not in compiled:
            file = _build.file_for(f"{name}.metal", text)
            kernels = load(file, include=[Path(__file__).parent], fast_math=math_mode == "fast")
            compiled[text] = kernels[f"custom_kernel_{name}"]
        sides = zip(_three(grid, "grid"), _three(threadgroup, "threadgroup"), strict=True)
        group = [min(max(count, 1), most) for count, most in sides]
        compiled[text].threads(list(grid), group)(*bound.values())
        return outputs

    return call
