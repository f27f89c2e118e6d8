"""Tensors that a program puts on "cuda", kept in the host's memory.

A storage that the program means to be on the host is marked. All others count as the GPU's, as the
gradients that autograd makes out of sight must. PyTorch and Iron are always told the truth.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

import torch
import torch.utils._device
from torch.overrides import TorchFunctionMode

_MARK = "_iron_is_on_host"
_Tensor: Any = torch.Tensor
_GPU_ANSWERS = {
    _Tensor.device.__get__: torch.device("cuda", 0),
    _Tensor.is_cuda.__get__: True,
    _Tensor.is_cpu.__get__: False,
    _Tensor.get_device: 0,
}
_parse_to: Any = torch._C._nn._parse_to


def is_asked_by_program() -> bool:
    """Whether the function that calls this was called from outside PyTorch and Iron."""
    frame = sys._getframe(2)
    while frame.f_code.co_name == "__torch_function__" and frame.f_back:
        frame = frame.f_back
    module: str = frame.f_globals.get("__name__", "")
    return module.partition(".")[0] not in ("torch", "iron", "concurrent")  # Iron's thread pools.


def _tensors_in(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, list | tuple):
            yield from _tensors_in(value)
        elif isinstance(value, torch.Tensor) and torch._C._has_storage(value):
            yield value


def _is_on_host(tensor: Any) -> bool:
    return not torch._C._has_storage(tensor) or hasattr(tensor.untyped_storage(), _MARK)


def _mark_on_host(result: Any) -> Any:
    for tensor in _tensors_in([result]):
        setattr(tensor.untyped_storage(), _MARK, True)
    return result


def _kind_of(device: Any) -> str:
    return "cuda" if isinstance(device, int) else str(torch.device(device).type)


def _with_gpus_named(function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """PyTorch takes a number for a device only if it has a GPU."""
    if args and type(args[0]) is int:
        args = (f"cuda:{args[0]}", *args[1:])
    if type(kwargs.get("device")) is int:
        kwargs = kwargs | {"device": f"cuda:{kwargs['device']}"}
    return function(*args, **kwargs)


def _placed(result: Any, kind: str, inputs: list[Any]) -> Any:
    """A move between the host and the GPU makes a copy, where PyTorch saw no move."""
    if isinstance(result, torch.Tensor) and _is_on_host(result) != (kind == "cpu"):
        shared = any(result.untyped_storage() is own.untyped_storage() for own in inputs)
        result = result.clone() if shared else result
    return _mark_on_host(result) if kind == "cpu" else result


def _as_move(function: Any, args: Any, kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Return the arguments of `to`, by name, for `cpu`, `cuda`, `to` or `type_as`."""
    if function in (_Tensor.cpu, _Tensor.cuda):
        return args[:1], {**kwargs, "device": function.__name__}
    options: dict[str, Any] = {
        key: kwargs.pop(key) for key in ("copy", "memory_format") if key in kwargs
    }
    other = next(_tensors_in([args[1:], *kwargs.values()]), None)
    if other is not None and other.is_cpu:
        device, dtype = "cpu" if _is_on_host(other) else "cuda", other.dtype
    else:
        device, dtype, *_ = _with_gpus_named(_parse_to, args[1:], kwargs)
    return args[:1], {**options, "device": device, "dtype": dtype}


class HostAsGpu(TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = dict(kwargs or {})
        if function in _GPU_ANSWERS:
            is_pretended = is_asked_by_program() and args[0].is_cpu and not _is_on_host(args[0])
            return _GPU_ANSWERS[function] if is_pretended else function(*args)
        if function in (torch.device, _parse_to):
            return _with_gpus_named(function, args, kwargs)
        if function is _Tensor.record_stream:
            return None
        if function is _Tensor.pin_memory:
            function, args, kwargs = _Tensor.clone, args[:1], {}
        if function in (_Tensor.cpu, _Tensor.cuda, _Tensor.to, _Tensor.type_as):
            function, (args, kwargs) = _Tensor.to, _as_move(function, args, kwargs)
        kwargs.pop("pin_memory", None)
        return _call_on_host(function, args, kwargs)


def _call_on_host(function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    device = kwargs.get("device")
    if device is None and function in torch.utils._device._device_constructors():
        device = torch.utils._device.CURRENT_DEVICE
    inputs = list(_tensors_in([args, *kwargs.values()]))
    if device is None:
        result = function(*args, **kwargs)
        return _mark_on_host(result) if all(map(_is_on_host, inputs)) else result
    if (kind := _kind_of(device)) not in ("cpu", "cuda"):
        return function(*args, **kwargs)
    return _placed(function(*args, **{**kwargs, "device": "cpu"}), kind, inputs)


class _AnyGenerator(type(torch.Generator)):  # type: ignore[misc]
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, torch._C.Generator)


class _Generator(torch.Generator, metaclass=_AnyGenerator):  # type: ignore[misc]
    def __new__(cls, device: Any = "cpu") -> Any:
        return torch._C.Generator("cpu" if _kind_of(device) == "cuda" else device)


def redirect_beyond_modes(stack: ExitStack) -> None:
    """Replace the parts of PyTorch that no mode sees, until the stack closes."""

    def wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
        own = getattr(owner, name)
        stack.enter_context(patch.object(owner, name, lambda *a, **k: wrapper(own, *a, **k)))

    # A mode is off inside each call that it handles, and `backward` is one.
    def run_backward(own: Any, *args: Any, **kwargs: Any) -> Any:
        with HostAsGpu():
            return own(*args, **kwargs)

    def start_autocast(
        own: Any, autocast: Any, device_type: str, *args: Any, **kwargs: Any
    ) -> None:
        if device_type == "cuda" and not args and kwargs.get("dtype") is None:
            kwargs["dtype"] = torch.get_autocast_dtype("cuda")
        own(autocast, "cpu" if device_type == "cuda" else device_type, *args, **kwargs)

    def restore(own: Any, storage: Any, location: str) -> Any:
        return own(storage, "cpu" if location.startswith("cuda") else location)

    wrap(torch.serialization, "default_restore_location", restore)
    wrap(torch.autograd, "_engine_run_backward", run_backward)
    wrap(torch.autocast, "__init__", start_autocast)
    wrap(torch, "from_numpy", lambda own, array: _mark_on_host(own(array)))
    stack.enter_context(patch.object(torch, "Generator", _Generator))
