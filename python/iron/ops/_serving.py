"""Linear layers, experts, sampling and state spaces."""

from typing import Any

from .. import _arrays
from ._calls import T, call, one, two


def linear(
    x: T,
    weights: T,
    bias: T | None = None,
    *,
    norm_weight: T | None = None,
    epsilon: float = 1e-6,
    activation: str = "none",
    gated: bool = False,
    residual: T | None = None,
    out: T | None = None,
) -> T:
    """Return `activation(rms_norm(x, norm_weight) @ weights.T + bias) + residual`.

    Each step but the product is optional. `activation` names one of this module's functions: relu,
    silu, gelu, gelu_tanh, sigmoid or tanh. If it is `gated`, the first half of the results is
    activated, and multiplied by the second.
    """
    tensors = (x, weights, bias, norm_weight, residual)
    return one("linear", tensors, (activation, gated, epsilon), out)


def scaled_matmul(
    a: T,
    b: T,
    a_scales: T | None = None,
    b_scales: T | None = None,
    *,
    dtype: Any = None,
    out: T | None = None,
) -> T:
    """Return `a @ b.T` for fp8 or int8 of (m, k) and (n, k), times their float32 scales.

    An operand has one scale, or (rows,), or one for each 128 of a row, or for each 128 by 128. The
    result's `dtype` is by default that of `out`, or int32 for int8 with no scales, or bfloat16.
    """
    if dtype is None:
        is_exact = (
            a_scales is b_scales is None and hasattr(a, "dtype") and _arrays.dtype_name(a) == "i8"
        )
        dtype = getattr(out, "dtype", "int32" if is_exact else "bfloat16")
    name = str(getattr(dtype, "__name__", dtype)).removeprefix("torch.")
    return one("scaled_matmul", (a, b, a_scales, b_scales), (name,), out)


def quantized_matmul(
    codes: T, scales: T, x: T, *, bits: int = 4, block: int = 64, out: T | None = None
) -> T:
    """Return `x @ weights.T`, for quantised weights of (rows, n) and `x` of (..., n)."""
    return one("quantized_matmul", (codes, scales, x), (bits, block), out)


def route_tokens(
    logits: T, k: int, *, renormalize: bool = True, out: tuple[T, T, T, T] | None = None
) -> tuple[T, T, T, T]:
    """Choose `k` experts for each row of (tokens, experts), and sort the choices into slots.

    Returns each choice's float32 softmax weight and its slot, each slot's token, and one past each
    expert's last slot. With `renormalize`, a token's weights add up to 1.
    """
    results: tuple[T, T, T, T] = call("route_tokens", (logits,), (k, renormalize), out)
    return results


def grouped_matmul(x: T, weights: T, ends: T, rows: T | None = None, *, out: T | None = None) -> T:
    """Return `x[rows[s]] @ weights[e].T` for each slot s from `ends[e - 1]` up to `ends[e]`.

    `weights` is (experts, n, k). With no `rows`, slot s takes `x[s]`. Any later slots get zeros.
    """
    return one("grouped_matmul", (x, weights, ends, rows), (), out)


def combine_experts(x: T, slots: T, weights: T, *, out: T | None = None) -> T:
    """Return each token's sum of `weights[token, i] * x[slots[token, i]]`."""
    return one("combine_experts", (x, slots, weights), (), out)


def sample(
    logits: T,
    uniforms: T,
    *,
    temperature: float = 1.0,
    top_k: int = 0,
    top_p: float = 1.0,
    min_p: float = 0.0,
    out: T | None = None,
) -> T:
    """Draw an int64 token from each row, given a float32 in [0, 1) for each.

    The filters apply in their order here, and each keeps all that tie with the last that it keeps.
    A `temperature` of 0 takes the likeliest.
    """
    return one("sample", (logits, uniforms), (temperature, top_k, top_p, min_p), out)


def selective_scan(
    x: T,
    delta: T,
    a: T,
    b: T,
    c: T,
    *,
    skip: T | None = None,
    gate: T | None = None,
    start: T | None = None,
    softplus: bool = False,
    out: tuple[T, T] | None = None,
) -> tuple[T, T]:
    """Run Mamba's recurrence over (..., tokens, channels), and return its results and last state.

    For each token, `state = exp(delta * a) * state + delta * b * x`, and the result is
    `(sum(c * state) + skip * x) * silu(gate)`. `a` is (channels, states), and `b` and `c` are
    (..., tokens, states). `a`, `skip`, `start` and the state are float32.
    """
    return two("selective_scan", (x, delta, a, b, c, skip, gate, start), (softplus,), out)
