"""Operations whose result is like their inputs, which have a quicker way in."""

import numbers
from typing import Any, Protocol

from .. import _arrays, _torch_hook
from .._library import OPERATIONS
from ._calls import T, call


class _Unary(Protocol):
    def __call__(self, x: T, *, out: T | None = None) -> T: ...


class _Binary(Protocol):
    def __call__(self, a: T | float, b: T | float, *, out: T | None = None) -> T: ...


def _unary(name: str, description: str) -> _Unary:
    native = OPERATIONS[name].native

    def operation(x: Any, *, out: Any = None) -> Any:
        bridge = _torch_hook.bridge
        if bridge is not None and (result := bridge.try_map(native, x, out)) is not None:
            return result
        return call(name, (x,), (), out)

    operation.__name__ = operation.__qualname__ = name
    operation.__doc__ = description
    return operation


def _binary(name: str, description: str) -> _Binary:
    native = OPERATIONS[name].native

    def operation(a: Any, b: Any, *, out: Any = None) -> Any:
        bridge = _torch_hook.bridge
        if bridge is not None and (result := bridge.try_map(native, a, b, out)) is not None:
            return result
        return call(name, (_as_tensor(a, b), _as_tensor(b, a)), (), out)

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
