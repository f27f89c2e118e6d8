"""The contests of the library's backward kernels."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch._functorch import config as functorch_config
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from iron import ops
from vendors.contest import ONE_ROUNDING, Contest, Launch, normal, tuned_alone
from vendors.results import IRON
from vendors.written import GRADIENT_TOLERANCE, head_gradients

Gradients = Callable[[], Sequence[torch.Tensor]]


def _backward(out: torch.Tensor, inputs: Sequence[torch.Tensor], d_out: torch.Tensor) -> Gradients:
    return lambda: torch.autograd.grad(out, inputs, d_out, retain_graph=True)


def _contest(
    sides: dict[str, Gradients],
    join: Callable[[Sequence[torch.Tensor]], torch.Tensor],
    reference: Launch,
    tolerance: float,
) -> Contest:
    def first(side: str) -> torch.Tensor:
        return sides[side]()[0]

    def every(side: str) -> torch.Tensor:
        return join(sides[side]())

    launches: dict[str, Launch | list[Launch]] = {side: partial(first, side) for side in sides}
    if "compiled" in sides:
        launches["compiled"] = tuned_alone(partial(first, "compiled"))
    return Contest(
        launches,
        reference,
        tolerance,
        outputs={side: partial(every, side) for side in sides},
        slowness=8,
    )


def attention_backward(batch: int, heads: int, n: int, size: int, causal: bool) -> Contest:
    q, k, v = inputs = [normal(batch, heads, n, size).requires_grad_() for _ in range(3)]
    d_out = normal(batch, heads, n, size)
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        theirs = functional.scaled_dot_product_attention(q, k, v, is_causal=causal)
    by_head = [one.flatten(0, 1) for one in (*inputs, d_out)]
    return _contest(
        {
            "cuDNN": _backward(theirs, inputs, d_out),
            IRON: _backward(ops.attention(q, k, v, causal=causal), inputs, d_out),
        },
        lambda found: torch.cat(tuple(found), -1),
        lambda: torch.stack(
            [head_gradients(q, k, v, d, causal) for q, k, v, d in zip(*by_head, strict=True)]
        ),
        GRADIENT_TOLERANCE,
    )


def norm_backward(name: str, rows: int, n: int) -> Contest:
    functorch_config.donated_buffer = False  # Its graph is run again and again.
    inputs = [normal(rows, n), normal(n), normal(n)][: 2 if name == "rms_norm" else 3]
    d_out = normal(rows, n)

    def theirs(x: torch.Tensor, *parameters: torch.Tensor) -> torch.Tensor:
        result: torch.Tensor = getattr(functional, name)(x, (n,), *parameters, 1e-5)
        return result

    def side(
        function: Callable[..., torch.Tensor], dtype: torch.dtype = torch.bfloat16
    ) -> Gradients:
        own = [one.to(dtype).detach().requires_grad_() for one in inputs]
        return _backward(function(*own), own, d_out.to(dtype))

    return _contest(
        {
            "eager": side(theirs),
            "compiled": side(torch.compile(theirs, dynamic=False)),
            IRON: side(lambda *given: getattr(ops, name)(*given, 1e-5)),
        },
        lambda found: torch.vstack(tuple(found)),
        lambda: torch.vstack(tuple(side(theirs, torch.float32)())),
        2 * ONE_ROUNDING,
    )


def cross_entropy(rows: int, n: int) -> Contest:
    """Each side gives the losses and their gradients."""
    logits, targets = normal(rows, n).requires_grad_(), torch.randint(n, (rows,))
    ones = torch.ones(rows)

    def losses_of(x: torch.Tensor) -> torch.Tensor:
        return functional.cross_entropy(x.float(), targets, reduction="none")

    def both(
        function: Callable[[torch.Tensor], torch.Tensor], x: torch.Tensor
    ) -> Sequence[torch.Tensor]:
        losses = function(x)
        return losses.detach(), *torch.autograd.grad(losses, x, ones)

    def join(found: Sequence[torch.Tensor]) -> torch.Tensor:
        return torch.cat([found[0][:, None] / 10, found[1].float()], 1)

    return _contest(
        {
            "compiled": partial(both, torch.compile(losses_of, dynamic=False), logits),
            IRON: lambda: ops.cross_entropy_with_gradient(logits.detach(), targets),
        },
        join,
        lambda: join(both(losses_of, logits.detach().float().requires_grad_())),
        ONE_ROUNDING,
    )
