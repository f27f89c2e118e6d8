"""Losses, and the backward kernels that autograd calls."""

from ._calls import T, one, three, two


def cross_entropy(logits: T, targets: T, *, out: T | None = None) -> T:
    """Return each row's float32 loss. A negative target, such as -100, gives 0."""
    return one("cross_entropy", (logits, targets), (), out)


def cross_entropy_with_gradient(
    logits: T, targets: T, d_losses: T | None = None, *, out: tuple[T, T] | None = None
) -> tuple[T, T]:
    """Return the losses, and their gradients times `d_losses`, which may overwrite `logits`."""
    return two("cross_entropy_with_gradient", (logits, targets, d_losses), (), out)


def activation_backward(x: T, d_out: T, activation: str, *, out: T | None = None) -> T:
    """Return the gradient of relu, silu, gelu, gelu_tanh, sigmoid or tanh at `x`, times `d_out`."""
    return one("activation_backward", (x, d_out), (activation,), out)


def gated_backward(
    a: T, b: T, d_out: T, activation: str, *, out: tuple[T, T] | None = None
) -> tuple[T, T]:
    """Return the gradients of `activation(a) * b`."""
    return two("gated_backward", (a, b, d_out), (activation,), out)


def softmax_backward(result: T, d_out: T, *, out: T | None = None) -> T:
    """Return the gradient of `softmax`, given its result."""
    return one("softmax_backward", (result, d_out), (), out)


def rms_norm_backward(
    x: T,
    weight: T,
    d_out: T,
    epsilon: float = 1e-6,
    *,
    d_sum: T | None = None,
    out: tuple[T, T] | None = None,
) -> tuple[T, T]:
    """Return the gradients of `x` and `weight`. `d_sum` is added to the first."""
    return two("rms_norm_backward", (x, weight, d_out, d_sum), (epsilon,), out)


def layer_norm_backward(
    x: T,
    weight: T,
    d_out: T,
    epsilon: float = 1e-5,
    *,
    d_sum: T | None = None,
    out: tuple[T, T, T] | None = None,
) -> tuple[T, T, T]:
    """Return the gradients of `x`, `weight` and the bias. `d_sum` is added to the first."""
    return three("layer_norm_backward", (x, weight, d_out, d_sum), (epsilon,), out)
