"""Calling an operation: directly, or through PyTorch if that has to see it."""

from typing import Any, TypeVar

from .. import _torch_hook
from .._library import OPERATIONS

T = TypeVar("T")


def call(name: str, tensors: tuple[Any, ...], options: tuple[Any, ...], out: Any) -> Any:
    outs = () if out is None else tuple(out) if isinstance(out, tuple | list) else (out,)
    bridge = _torch_hook.bridge
    if bridge is not None and bridge.needs_dispatcher((*tensors, *outs)):
        return bridge.dispatch(name, tensors, options, outs)
    results = OPERATIONS[name].run(tensors, options, outs)
    if outs and bridge is not None:
        bridge.note_writes(outs)
    return results


def one(name: str, tensors: tuple[T | None, ...], options: tuple[Any, ...], out: T | None) -> T:
    result: T = call(name, tensors, options, out)
    return result


def two(
    name: str, tensors: tuple[T | None, ...], options: tuple[Any, ...], out: tuple[T, T] | None
) -> tuple[T, T]:
    results: tuple[T, T] = call(name, tensors, options, out)
    return results


def three(
    name: str, tensors: tuple[T | None, ...], options: tuple[Any, ...], out: tuple[T, T, T] | None
) -> tuple[T, T, T]:
    results: tuple[T, T, T] = call(name, tensors, options, out)
    return results
