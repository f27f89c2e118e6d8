import itertools

import pytest
import torch
import torch.nn.functional as F
from near import assert_near, normal

import iron
from iron import ops


@pytest.mark.parametrize(
    ("m", "n", "k"), [(5, 200, 4096), (23, 100, 2080), (40, 72, 131), (1, 67, 64), (130, 9, 1100)]
)
def test_products_of_few_rows(m, n, k, backend):
    a, w = normal(m, k), normal(n, k)
    for b in (w.T, w.T.contiguous()):
        assert_near(ops.matmul(a, b), a.double() @ b.double())


@pytest.mark.parametrize("rows", [(), (3, 7), (70,), (0,)])
def test_a_layer_with_every_step(rows, backend):
    x, norm = normal(*rows, 136), normal(136)
    weights, bias, residual = normal(2 * 75, 136) / 8, normal(2 * 75), normal(*rows, 75)
    normalized = F.rms_norm(x.double(), (136,), norm.double(), 0.25)
    gate, up = F.linear(normalized, weights.double(), bias.double()).chunk(2, -1)
    want = F.silu(gate) * up + residual
    options = {"norm_weight": norm, "epsilon": 0.25, "activation": "silu", "gated": True}
    assert ops.linear(x, weights, bias, residual=residual, out=residual, **options) is residual
    assert_near(residual, want, 4)


def test_a_layer_takes_rows_of_a_wider_tensor(backend):
    x, weights = normal(19, 200)[:, 8:80], normal(33, 72)
    assert_near(ops.linear(x, weights, activation="gelu"), F.gelu(x.double() @ weights.double().T))


def per_element(scales, rows, k):
    if scales.ndim < 2:
        return scales.double().reshape(-1, 1)
    by_rows = scales if len(scales) == rows else scales.repeat_interleave(128, 0)[:rows]
    return by_rows.double().repeat_interleave(128, 1)[:, :k]


@pytest.mark.parametrize(
    ("dtype", "m", "a_shape", "b_shape"),
    [
        (torch.float8_e4m3fn, 70, (), ()),
        (torch.float8_e4m3fn, 5, (5,), (200,)),
        (torch.float8_e4m3fn, 70, (70, 3), (2, 3)),
        (torch.float8_e5m2, 5, (), (200, 3)),
        (torch.int8, 70, (70,), (200,)),
    ],
)
def test_scaled_products(dtype, m, a_shape, b_shape, backend):
    a, b = ((torch.randn(rows, 304) * 20).clamp(-127, 127).to(dtype) for rows in (m, 200))
    a_scales, b_scales = torch.rand(a_shape), torch.rand(b_shape)
    left, right = (
        a.double() * per_element(a_scales, m, 304),
        b.double() * per_element(b_scales, 200, 304),
    )
    assert_near(ops.scaled_matmul(a, b, a_scales, b_scales), left @ right.T)


def test_bytes_with_no_scales_give_exact_sums(backend):
    a, b = (torch.randint(-128, 128, shape, dtype=torch.int8) for shape in ((33, 2051), (2051, 48)))
    a[0], b[:, 0] = -127, -127
    assert torch.equal(ops.scaled_matmul(a, b.T).double(), a.double() @ b.double())


@pytest.mark.parametrize(
    ("tokens", "bits", "block", "dtype"),
    [
        (1, 4, 64, torch.bfloat16),
        (7, 4, 32, torch.bfloat16),
        (100, 4, 256, torch.float16),
        (20, 8, 64, torch.bfloat16),
        (3, 4, 128, torch.float32),
    ],
)
def test_quantised_weights_at_any_batch(tokens, bits, block, dtype, backend):
    code = {"bits": bits, "block": block}
    codes, scales = ops.quantize(normal(75, 600, dtype=dtype), **code)
    x = normal(tokens, 600, dtype=dtype)
    want = x.double() @ ops.dequantize(codes, scales, size=600, **code).double().T
    assert_near(ops.quantized_matmul(codes, scales, x, **code), want)


@pytest.mark.parametrize(("tokens", "experts", "k"), [(150, 5, 2), (9, 70, 6), (0, 4, 1)])
def test_a_mixture_of_experts(tokens, experts, k, backend):
    logits, x, w = torch.randn(tokens, experts), normal(tokens, 72), normal(experts, 40, 72)
    weights, slots, rows, ends = ops.route_tokens(logits, k)
    best, chosen = logits.topk(k)
    assert_near(weights, best.softmax(-1))
    order = chosen.flatten().argsort(stable=True)
    assert rows.tolist() == (order // k).tolist()
    assert slots.flatten().tolist() == order.argsort().tolist()
    assert ends.tolist() == chosen.flatten().bincount(minlength=experts).cumsum(0).tolist()

    products = ops.grouped_matmul(x, w, ends, rows)
    assert_near(
        products[slots.long()], torch.einsum("tk,tenk->ten", x.double(), w[chosen].double())
    )
    want = (weights[..., None] * products[slots.long()].double()).sum(1)
    assert_near(ops.combine_experts(products, slots, weights), want)


def test_grouped_products_hold_their_ends_in_order(backend):
    x, w = normal(140, 40), normal(4, 40, 56).mT
    want = torch.zeros(140, 56, dtype=torch.double)
    for expert, span in enumerate(itertools.pairwise([0, 67, 67, 70, 135])):
        want[slice(*span)] = x[slice(*span)].double() @ w[expert].double().T
    assert_near(ops.grouped_matmul(x, w, torch.tensor([67, 30, 70, 135])), want)


def test_wrong_arguments_are_named():
    x, w, byte = normal(4, 8), normal(3, 8), torch.zeros(4, 8, dtype=torch.int8)
    for call, message in [
        (lambda: ops.linear(x, w, gated=True), "linear: gated weights must have an even number"),
        (lambda: ops.linear(x, w, normal(4)), r"bias must have the shape \(3\)"),
        (lambda: ops.linear(x, w, activation="swish"), "activation is one of none, relu"),
        (lambda: ops.scaled_matmul(x, w), "a must be f8e4m3, f8e5m2 or i8, and is bf16"),
        (lambda: ops.scaled_matmul(byte, byte, torch.ones(3)), "a_scales must have one element or"),
        (
            lambda: ops.scaled_matmul(byte, byte, torch.ones(4), dtype=torch.int32),
            "out must be f32",
        ),
        (lambda: ops.route_tokens(x, 9), "k is 9 of 8 experts"),
        (lambda: ops.grouped_matmul(x, w[None], torch.tensor([1, 2])), "ends must have the shape"),
    ]:
        with pytest.raises(iron.Error, match=message):
            call()
