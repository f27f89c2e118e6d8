"""Giving PyTorch's autograd the rules of `_gradients`."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ._gradients import COMPOSITES, RULES
from ._operations import Operation

FUNCTIONS: dict[str, Callable[..., Any]] = {}
"""For the transforms of `torch.func`, which do not take a registered op's gradient."""


def _raise_no_gradient(grads: Sequence[Any], shape: Sequence[int], what: str) -> None:
    raise NotImplementedError(f"iron.ops.{what}")


# torch.compile traces a backward pass that may never run, so only running this one raises.
_NO_GRADIENT = "iron::_no_gradient"
torch.library.define(_NO_GRADIENT, "(Tensor[] grads, SymInt[] shape, str what) -> Tensor")
torch.library.impl(_NO_GRADIENT, "default", _raise_no_gradient)
torch.library.register_fake(_NO_GRADIENT, lambda grads, shape, _: grads[0].new_empty(shape))


class _Gradient:
    """Saves what an operation's rule names, and calls that."""

    def __init__(self, operation: Operation) -> None:
        self.operation = operation
        self.rule = RULES.get(operation.name)
        self.wanted = list(inspect.signature(self.rule).parameters) if self.rule else []

    def save(self, ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        operation = self.operation
        arguments = operation.join(*operation.split(inputs))
        outputs = output if isinstance(output, tuple | list) else (output,)
        known = dict(
            zip([*operation.parameters, *operation.outputs], [*arguments, *outputs], strict=True)
        )
        ctx.shapes = {
            name: one.shape for name, one in known.items() if isinstance(one, torch.Tensor)
        }
        ctx.saved_names = [name for name in self.wanted if name in ctx.shapes]
        ctx.options = {
            name: known[name] for name in self.wanted if name in known.keys() - ctx.shapes
        }
        ctx.save_for_backward(*(known[name] for name in ctx.saved_names))
        ctx.set_materialize_grads(self.rule is None or len(outputs) == 1)

    def backward(self, ctx: Any, *grads: Any) -> tuple[Any, ...]:
        operation = self.operation
        needs = dict(zip(operation.parameters, ctx.needs_input_grad, strict=False))
        known = {
            **ctx.options,
            **dict(zip(ctx.saved_names, ctx.saved_tensors, strict=True)),
            **{f"d_{name}": grad for name, grad in zip(operation.outputs, grads, strict=True)},
            "needs": needs,
            "shapes": ctx.shapes,
        }
        given = [grad for grad in grads if grad is not None]
        if not given:
            return (None,) * len(needs)
        found = self.rule(*(known[name] for name in self.wanted)) if self.rule else {}

        def gradient_of(name: str) -> Any:
            if name in found:
                return found[name].sum_to_size(ctx.shapes[name])
            what = f"{operation.name} has no gradient" + (f" for {name}" if self.rule else "")
            return torch.ops.iron._no_gradient(given, ctx.shapes[name], what)

        return tuple(gradient_of(name) if is_needed else None for name, is_needed in needs.items())


def _register_composite(operation: Operation) -> None:
    op, composite = getattr(torch.ops.iron, operation.name), COMPOSITES[operation.name]

    def run(*arguments: Any) -> Any:
        if torch.is_grad_enabled() and any(
            getattr(one, "requires_grad", False) for one in arguments
        ):
            return composite(op_of, *operation.join(*operation.split(arguments)))
        with torch._C._AutoDispatchBelowAutograd():
            return op(*arguments)

    def op_of(name: str) -> Any:
        return getattr(torch.ops.iron, name)

    torch.library.impl(f"iron::{operation.name}", "Autograd", run)
    FUNCTIONS[operation.name] = lambda *arguments: composite(FUNCTIONS.__getitem__, *arguments)


def register(operation: Operation) -> None:
    if operation.name in COMPOSITES:
        return _register_composite(operation)
    op, gradient = getattr(torch.ops.iron, operation.name), _Gradient(operation)
    torch.library.register_autograd(op.default, gradient.backward, setup_context=gradient.save)
    methods: dict[str, Callable[..., Any]] = {
        "forward": lambda *given: op(*given),
        "setup_context": gradient.save,
        "backward": gradient.backward,
    }
    members = {name: staticmethod(method) for name, method in methods.items()}
    function: Any = type(
        operation.name, (torch.autograd.Function,), {**members, "generate_vmap_rule": True}
    )
    FUNCTIONS[operation.name] = function.apply
    return None
