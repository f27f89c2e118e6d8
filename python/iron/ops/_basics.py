"""Reductions, products, norms, convolution, sorting and quantisation."""

from typing import Any

from ._calls import T, one, two

_Pair = int | tuple[int, int]


def sum(x: T, *, out: T | None = None) -> T:
    """Add up the last axis."""
    return one("sum", (x,), (), out)


def max(x: T, *, out: T | None = None) -> T:
    """Return the greatest element along the last axis."""
    return one("max", (x,), (), out)


def argmax(x: T, *, out: T | None = None) -> T:
    """Return the first place along the last axis that holds the greatest element, in int64."""
    return one("argmax", (x,), (), out)


def transpose(x: T, *, out: T | None = None) -> T:
    """Return a copy with the last two axes swapped."""
    return one("transpose", (x,), (), out)


def matmul(
    a: T,
    b: T,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    allow_tf32: bool = False,
    out: T | None = None,
) -> T:
    """Multiply (..., m, k) by (..., k, n). Leading axes broadcast, and `w.T` costs no copy."""
    return one("matmul", (a, b), (transpose_a, transpose_b, allow_tf32), out)


def gemv(matrix: T, x: T, *, out: T | None = None) -> T:
    """Multiply (rows, n) by a vector of n."""
    return one("gemv", (matrix, x), (), out)


def gather(table: T, indices: T, *, out: T | None = None) -> T:
    """Return `table[indices]`, with zeros for an index that is negative or past the end."""
    return one("gather", (table, indices), (), out)


def scatter_add(rows: T, indices: T, table: T, *, out: T | None = None) -> T:
    """Return `table` with `rows[i]` added to its row `indices[i]`. `out=table` works in place."""
    return one("scatter_add", (rows, indices, table), (), out)


def rms_norm(x: T, weight: T, epsilon: float = 1e-6, *, out: T | None = None) -> T:
    """Return `x / sqrt(mean(x * x) + epsilon) * weight`, along the last axis."""
    return one("rms_norm", (x, weight), (epsilon,), out)


def layer_norm(x: T, weight: T, bias: T, epsilon: float = 1e-5, *, out: T | None = None) -> T:
    """Return `(x - mean(x)) / sqrt(variance(x) + epsilon) * weight + bias`, along the last axis."""
    return one("layer_norm", (x, weight, bias), (epsilon,), out)


def add_rms_norm(
    x: T, residual: T, weight: T, epsilon: float = 1e-6, *, out: tuple[T, T] | None = None
) -> tuple[T, T]:
    """Return `x + residual`, and the `rms_norm` of that."""
    return two("add_rms_norm", (x, residual, weight), (epsilon,), out)


def add_layer_norm(
    x: T,
    residual: T,
    weight: T,
    bias: T,
    epsilon: float = 1e-5,
    *,
    out: tuple[T, T] | None = None,
) -> tuple[T, T]:
    """Return `x + residual`, and the `layer_norm` of that."""
    return two("add_layer_norm", (x, residual, weight, bias), (epsilon,), out)


def conv2d(
    x: T,
    weights: T,
    *,
    stride: _Pair = 1,
    padding: _Pair = 0,
    dilation: _Pair = 1,
    groups: int = 1,
    out: T | None = None,
) -> T:
    """Convolve (batch, height, width, channels) by (filters, height, width, channels / groups)."""
    sides: list[Any] = []
    for pair in (stride, padding, dilation):
        sides += pair if isinstance(pair, tuple | list) and len(pair) == 2 else (pair, pair)
    return one("conv2d", (x, weights), (*sides, groups), out)


def sort(x: T, *, descending: bool = False, out: tuple[T, T] | None = None) -> tuple[T, T]:
    """Sort the last axis stably, and return the values and their int64 indices."""
    return two("sort", (x,), (descending,), out)


def top_k(x: T, k: int, *, largest: bool = True, out: tuple[T, T] | None = None) -> tuple[T, T]:
    """Return the `k` greatest or least along the last axis, in order, and their int64 indices."""
    return two("top_k", (x,), (k, largest), out)


def quantize(
    weights: T, *, bits: int = 4, block: int = 64, out: tuple[T, T] | None = None
) -> tuple[T, T]:
    """Return codes packed in int32, and the scale and offset of each block of the last axis."""
    return two("quantize", (weights,), (bits, block), out)


def dequantize(
    codes: T, scales: T, *, bits: int = 4, block: int = 64, size: int = 0, out: T | None = None
) -> T:
    """Undo `quantize`. `size` is that of the weights' last axis, if it was not whole blocks."""
    return one("dequantize", (codes, scales), (bits, block, size), out)


def quantized_gemv(
    codes: T, scales: T, x: T, *, bits: int = 4, block: int = 64, out: T | None = None
) -> T:
    """Multiply quantised weights of (rows, n) by a vector of n."""
    return one("quantized_gemv", (codes, scales, x), (bits, block), out)
