"""Iron's standard library, on the tensors of PyTorch, NumPy, JAX and CuPy.

Floats are float32, float16 or bfloat16, the same for all of a call's tensors. An operation returns
new tensors, or writes to `out`, which may be one of its inputs. Each is also in `torch.ops.iron`,
and works under `torch.compile`. Only `matmul` has a gradient.

Tensors may have any strides. The usual ones, and broadcasting, cost no copy.
"""

import numbers
from typing import Any, Protocol, TypeVar

from . import _arrays, _torch_hook
from ._operations import OPERATIONS

_T = TypeVar("_T")
_Pair = int | tuple[int, int]


def _call(name: str, tensors: tuple[Any, ...], options: tuple[Any, ...], out: Any) -> Any:
    outs = () if out is None else tuple(out) if isinstance(out, tuple | list) else (out,)
    bridge = _torch_hook.bridge
    if bridge is not None and bridge.needs_dispatcher((*tensors, *outs)):
        return bridge.dispatch(name, tensors, options, outs)
    results = OPERATIONS[name].run(tensors, options, outs)
    if outs and bridge is not None:
        bridge.note_writes(outs)
    return results


def _one(name: str, tensors: tuple[_T | None, ...], options: tuple[Any, ...], out: _T | None) -> _T:
    result: _T = _call(name, tensors, options, out)
    return result


def _two(
    name: str, tensors: tuple[_T, ...], options: tuple[Any, ...], out: tuple[_T, _T] | None
) -> tuple[_T, _T]:
    results: tuple[_T, _T] = _call(name, tensors, options, out)
    return results


class _Unary(Protocol):
    def __call__(self, x: _T, *, out: _T | None = None) -> _T: ...


class _Binary(Protocol):
    def __call__(self, a: _T | float, b: _T | float, *, out: _T | None = None) -> _T: ...


def _unary(name: str, description: str) -> _Unary:
    native = OPERATIONS[name].native

    def operation(x: Any, *, out: Any = None) -> Any:
        bridge = _torch_hook.bridge
        if bridge is not None and (result := bridge.try_map(native, x, out)) is not None:
            return result
        return _call(name, (x,), (), out)

    operation.__name__ = operation.__qualname__ = name
    operation.__doc__ = description
    return operation


def _binary(name: str, description: str) -> _Binary:
    native = OPERATIONS[name].native

    def operation(a: Any, b: Any, *, out: Any = None) -> Any:
        bridge = _torch_hook.bridge
        if bridge is not None and (result := bridge.try_map(native, a, b, out)) is not None:
            return result
        return _call(name, (_as_tensor(a, b), _as_tensor(b, a)), (), out)

    operation.__name__ = operation.__qualname__ = name
    operation.__doc__ = f"{description} They broadcast, and a number takes the other's dtype."
    return operation


def _as_tensor(value: Any, other: Any) -> Any:
    if not isinstance(value, numbers.Real) or not hasattr(other, "__dlpack__"):
        return value
    if hasattr(other, "new_full"):
        return other.new_full((), value)
    return _arrays.scalar(other, value)


abs = _unary("abs", "Return each element's magnitude.")
negative = _unary("negative", "Return `-x`.")
exp = _unary("exp", "Return e to the power of each element.")
log = _unary("log", "Return each element's natural logarithm.")
sqrt = _unary("sqrt", "Return each element's square root.")
rsqrt = _unary("rsqrt", "Return `1 / sqrt(x)`.")
sin = _unary("sin", "Return each element's sine.")
cos = _unary("cos", "Return each element's cosine.")
tanh = _unary("tanh", "Return each element's hyperbolic tangent.")
erf = _unary("erf", "Return each element's error function.")
sigmoid = _unary("sigmoid", "Return `1 / (1 + exp(-x))`.")
relu = _unary("relu", "Replace what is negative with 0.")
silu = _unary("silu", "Return `x * sigmoid(x)`.")
gelu = _unary("gelu", "Return `x * (1 + erf(x / sqrt(2))) / 2`.")
gelu_tanh = _unary("gelu_tanh", "Return the approximation of `gelu` that uses `tanh`.")
softmax = _unary("softmax", "Return the softmax along the last axis.")
cumsum = _unary("cumsum", "Return running sums along the last axis.")

add = _binary("add", "Return `a + b`.")
subtract = _binary("subtract", "Return `a - b`.")
multiply = _binary("multiply", "Return `a * b`.")
divide = _binary("divide", "Return `a / b`.")
power = _binary("power", "Return `a ** b`.")
maximum = _binary("maximum", "Return the greater of each pair, or NaN if either is one.")
minimum = _binary("minimum", "Return the lesser of each pair, or NaN if either is one.")
swiglu = _binary("swiglu", "Return `silu(a) * b`.")
geglu = _binary("geglu", "Return `gelu_tanh(a) * b`.")


def sum(x: _T, *, out: _T | None = None) -> _T:
    """Add up the last axis."""
    return _one("sum", (x,), (), out)


def max(x: _T, *, out: _T | None = None) -> _T:
    """Return the greatest element along the last axis."""
    return _one("max", (x,), (), out)


def argmax(x: _T, *, out: _T | None = None) -> _T:
    """Return the first place along the last axis that holds the greatest element, in int64."""
    return _one("argmax", (x,), (), out)


def transpose(x: _T, *, out: _T | None = None) -> _T:
    """Return a copy with the last two axes swapped."""
    return _one("transpose", (x,), (), out)


def matmul(
    a: _T,
    b: _T,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    allow_tf32: bool = False,
    out: _T | None = None,
) -> _T:
    """Multiply (..., m, k) by (..., k, n). Leading axes broadcast, and `w.T` costs no copy."""
    return _one("matmul", (a, b), (transpose_a, transpose_b, allow_tf32), out)


def gemv(matrix: _T, x: _T, *, out: _T | None = None) -> _T:
    """Multiply (rows, n) by a vector of n."""
    return _one("gemv", (matrix, x), (), out)


def gather(table: _T, indices: _T, *, out: _T | None = None) -> _T:
    """Return `table[indices]`, with zeros for an index that is negative or past the end."""
    return _one("gather", (table, indices), (), out)


def scatter_add(rows: _T, indices: _T, table: _T, *, out: _T | None = None) -> _T:
    """Return `table` with `rows[i]` added to its row `indices[i]`. `out=table` works in place."""
    return _one("scatter_add", (rows, indices, table), (), out)


def rms_norm(x: _T, weight: _T, epsilon: float = 1e-6, *, out: _T | None = None) -> _T:
    """Return `x / sqrt(mean(x * x) + epsilon) * weight`, along the last axis."""
    return _one("rms_norm", (x, weight), (epsilon,), out)


def layer_norm(x: _T, weight: _T, bias: _T, epsilon: float = 1e-5, *, out: _T | None = None) -> _T:
    """Return `(x - mean(x)) / sqrt(variance(x) + epsilon) * weight + bias`, along the last axis."""
    return _one("layer_norm", (x, weight, bias), (epsilon,), out)


def add_rms_norm(
    x: _T, residual: _T, weight: _T, epsilon: float = 1e-6, *, out: tuple[_T, _T] | None = None
) -> tuple[_T, _T]:
    """Return `x + residual`, and the `rms_norm` of that."""
    return _two("add_rms_norm", (x, residual, weight), (epsilon,), out)


def add_layer_norm(
    x: _T,
    residual: _T,
    weight: _T,
    bias: _T,
    epsilon: float = 1e-5,
    *,
    out: tuple[_T, _T] | None = None,
) -> tuple[_T, _T]:
    """Return `x + residual`, and the `layer_norm` of that."""
    return _two("add_layer_norm", (x, residual, weight, bias), (epsilon,), out)


def attention(
    q: _T, k: _T, v: _T, *, causal: bool = False, scale: float | None = None, out: _T | None = None
) -> _T:
    """Return `softmax(scale * q @ k.T) @ v` for each head.

    `q` is (..., heads, queries, size), and `k` and `v` are (..., key_heads, keys, size). If it is
    `causal`, the last query sees every key, and each one before it sees one fewer.
    """
    return _one("attention", (q, k, v), (causal, scale), out)


def decode_attention(
    q: _T,
    k: _T,
    v: _T,
    lengths: _T | None = None,
    *,
    scale: float | None = None,
    out: _T | None = None,
) -> _T:
    """Attend from one token of each sequence, (..., heads, size), to its first `lengths` keys."""
    return _one("decode_attention", (q, k, v, lengths), (scale,), out)


def rope(x: _T, cos: _T, sin: _T, *, interleaved: bool = False, out: _T | None = None) -> _T:
    """Rotate (..., tokens, heads, size) by float32 tables of (tokens, pairs).

    A pair is the elements i and i + pairs, or if `interleaved`, 2i and 2i + 1.
    """
    return _one("rope", (x, cos, sin), (interleaved,), out)


def conv2d(
    x: _T,
    weights: _T,
    *,
    stride: _Pair = 1,
    padding: _Pair = 0,
    dilation: _Pair = 1,
    groups: int = 1,
    out: _T | None = None,
) -> _T:
    """Convolve (batch, height, width, channels) by (filters, height, width, channels / groups)."""
    sides: list[Any] = []
    for pair in (stride, padding, dilation):
        sides += pair if isinstance(pair, tuple | list) and len(pair) == 2 else (pair, pair)
    return _one("conv2d", (x, weights), (*sides, groups), out)


def sort(x: _T, *, descending: bool = False, out: tuple[_T, _T] | None = None) -> tuple[_T, _T]:
    """Sort the last axis stably, and return the values and their int64 indices."""
    return _two("sort", (x,), (descending,), out)


def top_k(
    x: _T, k: int, *, largest: bool = True, out: tuple[_T, _T] | None = None
) -> tuple[_T, _T]:
    """Return the `k` greatest or least along the last axis, in order, and their int64 indices."""
    return _two("top_k", (x,), (k, largest), out)


def quantize(
    weights: _T, *, bits: int = 4, block: int = 64, out: tuple[_T, _T] | None = None
) -> tuple[_T, _T]:
    """Return codes packed in int32, and the scale and offset of each block of the last axis."""
    return _two("quantize", (weights,), (bits, block), out)


def dequantize(
    codes: _T, scales: _T, *, bits: int = 4, block: int = 64, size: int = 0, out: _T | None = None
) -> _T:
    """Undo `quantize`. `size` is that of the weights' last axis, if it was not whole blocks."""
    return _one("dequantize", (codes, scales), (bits, block, size), out)


def quantized_gemv(
    codes: _T, scales: _T, x: _T, *, bits: int = 4, block: int = 64, out: _T | None = None
) -> _T:
    """Multiply quantised weights of (rows, n) by a vector of n."""
    return _one("quantized_gemv", (codes, scales, x), (bits, block), out)
