"""The gradient of each operation that has one.

A rule's parameters name what it needs, and only that is saved: the operation's arguments and
results, `d_` and a result's name for that one's gradient, `needs`, or `shapes`. Where there are
several results, the gradient of an unused one is None. It returns gradients by name, which are then
summed over any broadcast axes.
"""

import math
from collections.abc import Callable
from typing import Any

import torch

from . import ops

Gradients = dict[str, Any]
Lookup = Callable[[str], Callable[..., Any]]


def _matmul(
    d_out: Any,
    a: Any,
    b: Any,
    transpose_a: bool,
    transpose_b: bool,
    allow_tf32: bool,
    needs: dict[str, bool],
) -> Gradients:
    def product(x: Any, transposes_x: bool, y: Any, transposes_y: bool) -> Any:
        return ops.matmul(
            x, y, transpose_a=transposes_x, transpose_b=transposes_y, allow_tf32=allow_tf32
        )

    found = {}
    if needs["a"]:
        found["a"] = (
            product(b, transpose_b, d_out, True)
            if transpose_a
            else product(d_out, False, b, not transpose_b)
        )
    if needs["b"]:
        if b.ndim == 2 and not transpose_a:  # A layer's weights: one product sums over the batch.
            a, d_out = a.flatten(0, -2), d_out.flatten(0, -2)
        found["b"] = (
            product(d_out, True, a, transpose_a)
            if transpose_b
            else product(a, not transpose_a, d_out, False)
        )
    return found


def _activation(name: str) -> Callable[..., Gradients]:
    return lambda d_out, x: {"x": ops.activation_backward(x, d_out, name)}


def _gated(name: str) -> Callable[..., Gradients]:
    def rule(d_out: Any, a: Any, b: Any) -> Gradients:
        d_a, d_b = ops.gated_backward(a.expand_as(d_out), b.expand_as(d_out), d_out, name)
        return {"a": d_a, "b": d_b}

    return rule


def _norm(backward: Callable[..., tuple[Any, ...]], adds: bool) -> Callable[..., Gradients]:
    def plain(d_out: Any, x: Any, weight: Any, epsilon: float, d_sum: Any = None) -> Gradients:
        given = torch.zeros_like(x) if d_out is None else d_out
        found = dict(
            zip(
                ("x", "weight", "bias"),
                backward(x, weight, given, epsilon, d_sum=d_sum),
                strict=False,
            )
        )
        return {**found, "residual": found["x"]}

    if adds:
        return lambda d_out, sum, weight, epsilon, d_sum: plain(d_out, sum, weight, epsilon, d_sum)
    return lambda d_out, x, weight, epsilon: plain(d_out, x, weight, epsilon)


def _attention(
    d_out: Any,
    d_log_totals: Any,
    q: Any,
    k: Any,
    v: Any,
    out: Any,
    log_totals: Any,
    causal: bool,
    scale: float | None,
    window: int,
    soft_cap: float,
    sinks: Any,
    query_starts: Any,
    key_starts: Any,
) -> Gradients:
    if d_log_totals is not None:
        return {}
    gradients = ops.attention_backward(
        q,
        k,
        v,
        out,
        d_out,
        log_totals,
        causal=causal,
        scale=scale,
        window=window,
        soft_cap=soft_cap,
        deterministic=torch.are_deterministic_algorithms_enabled(),
        query_starts=query_starts,
        key_starts=key_starts,
    )
    found = dict(zip("qkv", gradients, strict=True))
    if sinks is not None:
        deltas = (out.float() * d_out).sum(-1)
        if query_starts is None:
            deltas, log_totals = deltas.mT, log_totals.mT
        found["sinks"] = -(sinks - log_totals).exp().nan_to_num(0) * deltas
    return found


def _gather(d_out: Any, indices: Any, shapes: dict[str, Any]) -> Gradients:
    return {"table": ops.scatter_add(d_out, indices, d_out.new_zeros(shapes["table"]))}


RULES: dict[str, Callable[..., Gradients]] = {
    "abs": lambda d_out, x: {"x": d_out * x.sign()},
    "negative": lambda d_out: {"x": -d_out},
    "exp": lambda d_out, out: {"x": d_out * out},
    "log": lambda d_out, x: {"x": d_out / x},
    "sqrt": lambda d_out, out: {"x": d_out / (2 * out)},
    "rsqrt": lambda d_out, out: {"x": -0.5 * d_out * out**3},
    "sin": lambda d_out, x: {"x": d_out * x.cos()},
    "cos": lambda d_out, x: {"x": -d_out * x.sin()},
    "erf": lambda d_out, x: {"x": d_out * (-x * x).exp() * (2 / math.sqrt(math.pi))},
    **{
        name: _activation(name) for name in ("relu", "silu", "gelu", "gelu_tanh", "sigmoid", "tanh")
    },
    "softmax": lambda d_out, out: {"x": ops.softmax_backward(out, d_out)},
    "cumsum": lambda d_out: {"x": ops.cumsum(d_out.flip(-1)).flip(-1)},
    "sum": lambda d_out, shapes: {"x": d_out[..., None].expand(shapes["x"])},
    "transpose": lambda d_out: {"x": d_out.mT},
    "add": lambda d_out: {"a": d_out, "b": d_out},
    "subtract": lambda d_out: {"a": d_out, "b": -d_out},
    "multiply": lambda d_out, a, b: {"a": d_out * b, "b": d_out * a},
    "divide": lambda d_out, a, b: {"a": d_out / b, "b": -d_out * (a / b / b)},
    "swiglu": _gated("silu"),
    "geglu": _gated("gelu_tanh"),
    "gather": _gather,
    "matmul": _matmul,
    "rms_norm": _norm(ops.rms_norm_backward, adds=False),
    "layer_norm": _norm(ops.layer_norm_backward, adds=False),
    "add_rms_norm": _norm(ops.rms_norm_backward, adds=True),
    "add_layer_norm": _norm(ops.layer_norm_backward, adds=True),
    "rope": lambda d_out, cos, sin, interleaved: {
        "x": ops.rope_backward(d_out, cos, sin, interleaved=interleaved)
    },
    "attention_with_totals": _attention,
    "cross_entropy": lambda d_losses, logits, targets: {
        "logits": ops.cross_entropy_with_gradient(logits, targets, d_losses)[1]
    },
}


def _dense_attention(op: Lookup, *arguments: Any) -> Any:
    return op("attention_with_totals")(*arguments, None, None)[0]


def _varlen_attention(
    op: Lookup, q: Any, k: Any, v: Any, query_starts: Any, key_starts: Any, *rest: Any
) -> Any:
    return op("attention_with_totals")(q, k, v, *rest, query_starts, key_starts)[0]


def _linear(
    op: Lookup,
    x: Any,
    weights: Any,
    activation: str,
    gated: bool,
    epsilon: float,
    bias: Any,
    norm_weight: Any,
    residual: Any,
) -> Any:
    if norm_weight is not None:
        x = op("rms_norm")(x, norm_weight, epsilon)
    result = op("matmul")(x[..., None, :], weights, False, True, False).squeeze(-2)
    if bias is not None:
        result = op("add")(result, bias)
    result, *factors = result.chunk(2 if gated else 1, -1)
    if gated and activation in ("silu", "gelu_tanh"):
        result = op("swiglu" if activation == "silu" else "geglu")(result, factors.pop())
    elif activation != "none":
        result = op(activation)(result)
    if factors:
        result = op("multiply")(result, factors[0])
    return result if residual is None else op("add")(result, residual)


COMPOSITES: dict[str, Callable[..., Any]] = {
    "attention": _dense_attention,
    "varlen_attention": _varlen_attention,
    "linear": _linear,
}
"""Where a gradient is wanted, these run as other operations. They take their schemas' arguments."""
