"""`torch.ops.iron`, and deciding when a call has to go through it."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from . import _core
from ._kernel import skips_launches
from ._operations import OPERATIONS, Operation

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
    results = getattr(torch.ops.iron, name)(*tensors, *options)
    if not outs:
        return results
    made = results if isinstance(results, tuple | list) else (results,)
    OPERATIONS[name].check_outs(outs, [(one.shape, one.dtype) for one in made])
    for out, result in zip(outs, made, strict=True):
        out.copy_(result)
    return outs[0] if len(outs) == 1 else tuple(outs)


def note_writes(outs: Iterable[object]) -> None:
    """Let autograd see that tensors which it may have saved have changed."""
    for out in outs:
        if isinstance(out, Tensor) and not out.is_inference():
            torch.autograd.graph.increment_version(out)


def _save_operands(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
    ctx.save_for_backward(*inputs[:2])
    ctx.options = inputs[2:]


def _matmul_backward(ctx: Any, grad: Any) -> tuple[Any, ...]:
    a, b = ctx.saved_tensors
    transposes_a, transposes_b, allow_tf32 = ctx.options

    def product(x: Any, transposes_x: bool, y: Any, transposes_y: bool, like: Any) -> Any:
        result = torch.ops.iron.matmul(x, y, transposes_x, transposes_y, allow_tf32)
        return result.sum_to_size(like.shape)

    grad_a = grad_b = None
    if ctx.needs_input_grad[0]:
        grad_a = (
            product(b, transposes_b, grad, True, a)
            if transposes_a
            else product(grad, False, b, not transposes_b, a)
        )
    if ctx.needs_input_grad[1]:
        if b.ndim == 2 and not transposes_a:  # A layer's weights: one product sums over the batch.
            a, grad = a.flatten(0, -2), grad.flatten(0, -2)
        grad_b = (
            product(grad, True, a, transposes_a, b)
            if transposes_b
            else product(a, not transposes_a, grad, False, b)
        )
    return grad_a, grad_b, None, None, None


def _register_no_gradient() -> None:
    """torch.compile traces a backward pass that may never run, so only running this one raises."""

    def run(grads: Sequence[Any], shape: Sequence[int], operation: str) -> None:
        raise NotImplementedError(f"iron.ops.{operation} has no gradient")

    name = "iron::_no_gradient"
    torch.library.define(name, "(Tensor[] grads, SymInt[] shape, str operation) -> Tensor")
    torch.library.impl(name, "default", run)
    torch.library.register_fake(name, lambda grads, shape, _: grads[0].new_empty(shape))


def _register(operation: Operation) -> None:
    name = f"iron::{operation.name}"
    count = len(operation.inputs)

    def split(arguments: tuple[Any, ...]) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
        # PyTorch leaves out the last options if they have their defaults.
        return arguments[:count], arguments[count:] + operation.defaults[len(arguments) - count :]

    def run(*arguments: Any) -> Any:
        return operation.run(*split(arguments), ())

    def fake(*arguments: Any) -> Any:
        return operation.allocate(*split(arguments))

    def save_shapes(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        ctx.shapes = [one.shape if isinstance(one, Tensor) else None for one in inputs]

    def no_gradient(ctx: Any, *grads: Any) -> tuple[Any, ...]:
        given = [grad for grad in grads if grad is not None]
        return tuple(
            torch.ops.iron._no_gradient(given, shape, operation.name) if is_needed else None
            for shape, is_needed in zip(ctx.shapes, ctx.needs_input_grad, strict=False)
        )

    torch.library.define(name, operation.schema(), tags=(torch.Tag.pt2_compliant_tag,))
    torch.library.impl(name, "default", run)
    torch.library.register_fake(name, fake)
    if operation.name == "matmul":
        torch.library.register_autograd(name, _matmul_backward, setup_context=_save_operands)
    else:
        torch.library.register_autograd(name, no_gradient, setup_context=save_shapes)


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


_register_no_gradient()
for _operation in OPERATIONS.values():
    _register(_operation)
