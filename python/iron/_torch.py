"""`torch.ops.iron`, and deciding when a call has to go through it."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from . import _autograd, _core
from ._kernel import skips_launches
from ._library import OPERATIONS
from ._operations import Operation

Tensor = torch.Tensor
_empty_like = torch.empty_like
_is_compiling = torch.compiler.is_compiling
_is_grad_enabled = torch.is_grad_enabled
_active_modes = torch._C._len_torch_dispatch_stack
_is_tracing = torch._C._is_tracing
_is_transforming = torch._C._are_functorch_transforms_active
_PLAIN = (Tensor, torch.nn.Parameter)


def needs_dispatcher(arguments: Iterable[object]) -> bool:
    """Return whether PyTorch has to see a call. Going round it saves some 10 microseconds."""
    if _is_compiling():
        return True
    for one in arguments:
        if isinstance(one, Tensor) and (
            type(one) not in _PLAIN
            or (one.requires_grad and _is_grad_enabled())
            or one.is_meta
            or _active_modes()
            or _is_tracing()
            or _is_transforming()
            or forward_ad._current_level >= 0
        ):
            return True
    return False


def try_map(native: _core.Operation, *tensors: Any) -> Any:
    """Take the path that is all in C++, or return None. The last is the output, or None."""
    if _is_compiling() or _active_modes() or _is_tracing() or forward_ad._current_level >= 0:
        return None
    for one in tensors:
        if type(one) is Tensor and one.requires_grad and _is_grad_enabled():
            return None
    result = native.map(Tensor, _empty_like, *tensors)
    if result is not None and tensors[-1] is not None:
        note_writes((result,))
    return result


def dispatch(name: str, tensors: Sequence[Any], options: Sequence[Any], outs: Sequence[Any]) -> Any:
    # PyTorch would drop a tangent without a word.
    if forward_ad._current_level >= 0 and any(
        isinstance(one, Tensor) and forward_ad.unpack_dual(one).tangent is not None
        for one in tensors
    ):
        raise NotImplementedError(f"iron.ops.{name} has no forward-mode gradient")
    is_transformed = not _is_compiling() and _is_transforming() and name in _autograd.FUNCTIONS
    function = _autograd.FUNCTIONS[name] if is_transformed else getattr(torch.ops.iron, name)
    results = function(*OPERATIONS[name].join(tensors, options))
    if not outs:
        return results
    made = results if isinstance(results, tuple | list) else (results,)
    OPERATIONS[name].check_outs(outs, [(one.shape, one.dtype) for one in made])
    for out, result in zip(outs, made, strict=True):
        out.copy_(result)
    return outs[0] if len(outs) == 1 else tuple(outs)


def note_writes(outs: Iterable[object]) -> None:
    """Let autograd see that tensors which it may have saved have changed."""
    for out in () if _is_compiling() else outs:
        if isinstance(out, Tensor) and not out.is_inference():
            torch.autograd.graph.increment_version(out)


def _register(operation: Operation) -> None:
    name = f"iron::{operation.name}"
    torch.library.define(name, operation.schema(), tags=(torch.Tag.pt2_compliant_tag,))
    torch.library.impl(name, "default", lambda *given: operation.run(*operation.split(given), ()))
    torch.library.register_fake(name, lambda *given: operation.allocate(*operation.split(given)))
    if operation.outputs:
        _autograd.register(operation)


def decorator(name: str, mutated: Sequence[str]) -> Callable[[Callable[..., Any]], Any]:
    def decorate(function: Callable[..., Any]) -> Any:
        op = torch.library.custom_op(name, function, mutates_args=mutated)

        def fake(*arguments: Any, **keywords: Any) -> Any:
            token = skips_launches.set(True)
            try:
                return function(*arguments, **keywords)
            finally:
                skips_launches.reset(token)

        op.register_fake(fake)

        @functools.wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Any:
            given = (*arguments, *keywords.values())
            has_lists = any(isinstance(one, list | tuple) for one in given)
            if mutated or has_lists or needs_dispatcher(given):
                return op(*arguments, **keywords)
            return function(*arguments, **keywords)

        return call

    return decorate


for _operation in OPERATIONS.values():
    _register(_operation)
