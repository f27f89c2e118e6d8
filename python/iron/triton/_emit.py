"""Writing a Triton kernel as MSL, as CUDA, or as a C launcher."""

import os
from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from .. import _core
from .._errors import UsageError
from ._arguments import flattened, grid_of, tensors_in
from ._switch import enable

_OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg", "enable_fp_fusion", "debug")
_ALIGNED_ADDRESS = 1 << 32


def _undecorated(kernel: Any) -> tuple[Any, dict[str, Any]]:
    """Return the jitted function, and what its tuner last chose."""
    chosen: dict[str, Any] = {}
    while not hasattr(kernel, "params"):
        if not hasattr(kernel, "fn"):
            raise UsageError(f"emit takes a function of triton.jit, and not {kernel!r}")
        # A launcher could not call a hook, so whoever gives that one's constants must do its work.
        if (config := getattr(kernel, "best_config", None)) and not config.pre_hook:
            chosen |= config.all_kwargs()
        kernel = kernel.fn
    return kernel, chosen


def _type_of(parameter: Any, value: Any) -> Any:
    triton = import_module("triton")
    if parameter.is_constexpr or value is None or isinstance(value, triton.language.constexpr):
        return "constexpr"
    if type(value) is tuple:  # Triton would make a constant of each 1 in it.
        return tuple(_type_of(parameter, one) for one in value)
    try:
        if not isinstance(value, str):
            return parameter.annotation_type or triton.runtime.jit.mangle_type(value)
        triton.language.str_to_ty(value, None)
    except (TypeError, KeyError, IndexError, OverflowError):
        raise UsageError(
            f"'{parameter.name}' takes a tensor, a number, or a type such as '*fp16' or 'i32', "
            f"and not {value!r}"
        ) from None
    return value


def _constants(values: Iterable[Any], types: Iterable[Any], path: tuple[int, ...] = ()) -> Any:
    for place, (value, kind) in enumerate(zip(values, types, strict=True)):
        if isinstance(kind, tuple):
            yield from _constants(value, kind, (*path, place))
        elif kind == "constexpr":
            yield (*path, place), getattr(value, "value", value)


def _example(value: Any) -> Any:
    if not isinstance(value, str):
        return value.data_ptr() if hasattr(value, "data_ptr") else value
    if not value.startswith("*"):
        raise UsageError(f"with a grid, each scalar needs an example's value, and not {value!r}")
    return _ALIGNED_ADDRESS


def _overlapping(values: Sequence[Any]) -> set[int]:
    storages = {
        place: tensor.untyped_storage().data_ptr()
        for place, value in enumerate(values)
        for tensor in tensors_in([value])
    }
    every = list(storages.values())
    return {place for place, storage in storages.items() if storage and every.count(storage) > 1}


def emit(
    kernel: Any,
    arguments: Mapping[str, Any],
    folder: str | os.PathLike[str],
    *,
    kinds: str | Iterable[str] = ("msl", "cuda"),
    grid: Sequence[int] | None = None,
    arch: str = "",
    prefix: str = "",
) -> list[Path]:
    """Write a kernel's code and launch plans in a folder, as `iron build` does, and return them.

    Args:
        kernel: A function of `triton.jit`. Its heuristics are not run, so give their values.
        arguments: By name, each constant's value, and for the others an example or a type such as
            "*fp16" or "i32". `tl.constexpr(1)` fixes one. Options such as `num_warps` go here too.
        folder: It is made if need be.
        kinds: "msl", "ptx", or "cuda", which comes with a C launcher.
        grid: With one, CUDA is specialised for launches like the example, and its launcher refuses
            the others. Without, the code serves every launch.
        arch: Such as "sm_90". By default the launcher holds PTX for sm_80 and later.
        prefix: Starts the names of the files, and of all that the launcher declares.
    """
    with enable():
        triton = import_module("triton")
        function, given = _undecorated(kernel)
        given |= arguments
        if unknown := sorted(arguments.keys() - {*function.arg_names, *_OPTIONS}):
            raise UsageError(f"{function.__name__} has no parameter '{unknown[0]}'")
        for parameter in function.params:
            if parameter.name not in given and not parameter.has_default:
                raise UsageError(f"{function.__name__} needs '{parameter.name}'")
        values = [given.get(one.name, one.default) for one in function.params]
        types = [_type_of(one, value) for one, value in zip(function.params, values, strict=True)]
        # Triton would also assume what is true of the example, which nothing would check.
        source = triton.compiler.ASTSource(
            function,
            dict(zip(function.arg_names, types, strict=True)),
            dict(_constants(values, types)),
        )
        options = {"debug": function.debug} | {key: given[key] for key in _OPTIONS if key in given}
        compiled = triton.compile(source, options=options)
    passed = list(flattened(values, types))
    files = _core.build_triton(
        compiled.ttir,
        compiled.metadata.num_warps,
        compiled.metadata.enable_fp_fusion,
        [kinds] if isinstance(kinds, str) else list(kinds),
        arch,
        prefix,
        _overlapping(passed),
        None if grid is None else grid_of(grid),
        [] if grid is None else [_example(value) for value in passed],
    )
    Path(folder).mkdir(parents=True, exist_ok=True)
    _core.save_built_files(os.fspath(folder), files)
    return [Path(folder, name) for name in files]
