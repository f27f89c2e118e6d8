"""Gradients, against those of PyTorch's own operations in f64."""

import math

import pytest
import torch
import torch.nn.functional as F
from near import assert_near, normal

from iron import ops


def check(ours, theirs, *inputs, steps=4):
    inputs = [one.requires_grad_() for one in inputs]
    wide = [one.detach().double().requires_grad_() for one in inputs]
    got, want = ours(*inputs), theirs(*wide)
    got, want = (each if isinstance(each, tuple) else (each,) for each in (got, want))
    given = [torch.randn_like(one) for one in got]
    actual = [*got, *torch.autograd.grad(got, inputs, given)]
    expected = [*want, *torch.autograd.grad(want, wide, [one.double() for one in given])]
    for pair in zip(actual, expected, strict=True):
        assert_near(*pair, steps)


def gelu_tanh(x):
    return F.gelu(x, approximate="tanh")


@pytest.mark.parametrize("shape", [(37, 100), (2, 3, 2304), (3, 9001), (0, 8), (5, 1)])
def test_norms(shape, backend):
    row = shape[-1:]
    x, residual, weight, bias = (
        normal(*own, dtype=torch.float32) for own in (shape, shape, row, row)
    )
    check(lambda x, w: ops.rms_norm(x, w, 0.1), lambda x, w: F.rms_norm(x, row, w, 0.1), x, weight)
    check(
        lambda *given: ops.add_layer_norm(*given, 0.1),
        lambda x, r, w, b: (x + r, F.layer_norm(x + r, row, w, b, 0.1)),
        x + 3,
        residual,
        weight,
        bias,
    )


@pytest.mark.parametrize("shape", [(37, 100), (2, 17001)])
def test_softmax(shape, backend):
    check(ops.softmax, lambda x: x.softmax(-1), normal(*shape, dtype=torch.float32))


@pytest.mark.parametrize(("name", "activation"), [("swiglu", F.silu), ("geglu", gelu_tanh)])
def test_gated_halves(name, activation, backend):
    def theirs(x):
        gate, up = x.chunk(2, -1)
        return activation(gate) * up

    check(lambda x: getattr(ops, name)(*x.chunk(2, -1)), theirs, normal(3, 7, 1202))


SAME_NAMES = "abs negative exp log sqrt rsqrt sin cos erf relu sigmoid tanh"
FUNCTIONS = {name: getattr(torch, name) for name in SAME_NAMES.split()}
FUNCTIONS |= {"silu": F.silu, "gelu": F.gelu, "gelu_tanh": gelu_tanh, "transpose": lambda x: x.mT}
FUNCTIONS |= {"sum": lambda x: x.sum(-1), "cumsum": lambda x: x.cumsum(-1)}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions_of_one_tensor(name, device):
    x = 3 * torch.randn(5, 77, device=device)
    check(getattr(ops, name), FUNCTIONS[name], x.abs() if name in ("log", "sqrt", "rsqrt") else x)


def test_slopes_at_the_infinities(device):
    x = torch.tensor([-math.inf, math.inf, math.nan], device=device)
    for name in ("silu", "gelu", "gelu_tanh"):
        assert (
            str(ops.activation_backward(x, torch.ones_like(x), name).abs().tolist())
            == "[0.0, 1.0, nan]"
        )


@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "divide"])
def test_broadcast_arithmetic(name, device):
    a, b = torch.randn(3, 1, 9, device=device), torch.rand(4, 9, device=device) + 1
    check(getattr(ops, name), getattr(torch, name), a, b)


def test_rotation(backend):
    cos, sin = torch.randn(2, 5, 8)

    def theirs(x):
        a, b, rest = x.split(8, -1)
        return torch.cat(
            [a * cos[:, None] - b * sin[:, None], a * sin[:, None] + b * cos[:, None], rest], -1
        )

    check(lambda x: ops.rope(x, cos, sin), theirs, normal(2, 5, 3, 24))


@pytest.mark.parametrize(("rows", "n"), [(37, 10), (3, 50257)])
def test_cross_entropy(rows, n, backend):
    logits, targets = 4 * normal(rows, n), torch.randint(n, (rows,))
    targets[:2] = torch.tensor([-100, n - 1])
    check(
        lambda x: ops.cross_entropy(x, targets),
        lambda x: F.cross_entropy(x, targets, reduction="none"),
        logits,
        steps=2,
    )
    logits = logits.detach()
    losses, gradient = ops.cross_entropy_with_gradient(logits, targets)
    ops.cross_entropy_with_gradient(logits, targets, out=(losses, logits))
    assert torch.equal(logits, gradient)
    assert ops.cross_entropy(logits, torch.full_like(targets, n)).isnan().all()


def block(x, table, norm, w_in, w_out, tokens, library):
    """A transformer's layer and its loss, in Iron or in PyTorch."""
    if library is ops:
        x = ops.add(x, ops.gather(table, tokens))
        q, k, v = (
            ops.linear(x, w_in, norm_weight=norm).unflatten(-1, (3, 2, 16)).permute(1, 2, 0, 3)
        )
        mixed = ops.attention(q, k, v, causal=True).transpose(0, 1).flatten(1)
        x = ops.linear(mixed, w_out, activation="silu", gated=True, residual=x)
        return ops.cross_entropy(ops.linear(x, table), tokens).mean()
    x = x + table[tokens]
    q, k, v = (
        F.linear(F.rms_norm(x, (32,), norm, 1e-6), w_in)
        .unflatten(-1, (3, 2, 16))
        .permute(1, 2, 0, 3)
    )
    mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(0, 1).flatten(1)
    gate, up = F.linear(mixed, w_out).chunk(2, -1)
    return F.cross_entropy(F.linear(x + F.silu(gate) * up, table), tokens)


@pytest.mark.parametrize("way", ["eager", "compiled", "func"])
def test_a_whole_block(way, device):
    shapes = [(9, 32), (20, 32), (32,), (96, 32), (64, 32)]
    inputs = [torch.randn(shape, device=device) / 4 for shape in shapes]
    tokens = torch.randint(20, (9,), device=device)

    def ours(*given):
        return block(*given, tokens, ops)

    def theirs(*given):
        return block(*given, tokens, torch)

    if way != "func":
        run = (
            torch.compile(ours, fullgraph=True, backend="aot_eager") if way == "compiled" else ours
        )
        return check(run, theirs, *inputs, steps=8)
    got, want = (torch.func.grad(each, (0, 1, 2, 3, 4))(*inputs) for each in (ours, theirs))
    for pair in zip(got, want, strict=True):
        assert_near(*pair, 8)
    return None


def test_a_gradient_that_is_missing_is_named():
    cos = torch.randn(5, 4, requires_grad=True)
    with pytest.raises(NotImplementedError, match="rope has no gradient for cos"):
        ops.rope(torch.randn(5, 2, 8), cos, cos.detach()).sum().backward()
