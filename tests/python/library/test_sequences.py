"""Sorting, sampling and scanning."""

import math

import pytest
import torch
import torch.nn.functional as F
from near import assert_near, normal

import iron
from iron import ops


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_long_rows_sort_stably(dtype, backend):
    x = normal(2, 9001, dtype=dtype)
    x[0, :8] = torch.tensor([math.nan, 0.0, -0.0, math.inf, -math.nan, 0.0, -math.inf, 1e-40])
    descending = dtype != torch.float16
    values, indices = ops.sort(x, descending=descending)
    assert indices.tolist() == x.cpu().double().sort(stable=True, descending=descending)[1].tolist()
    assert torch.equal(values.view(torch.int16), x.gather(1, indices).view(torch.int16))
    assert torch.equal(ops.top_k(x, 5000, largest=descending)[1], indices[:, :5000])


def filtered(logits, temperature=1, top_k=0, top_p=1, min_p=0):
    scores = logits.double() / temperature
    if top_k:
        scores = scores.masked_fill(scores < scores.topk(top_k)[0][:, -1:], -math.inf)
    shares = scores.softmax(-1)
    falling = shares.sort(descending=True)[0]
    least = falling.masked_fill(falling.cumsum(-1) - falling >= top_p, 2).amin(-1, keepdim=True)
    shares = shares * ((shares >= least) & (shares >= min_p * falling[:, :1]))
    return shares / shares.sum(-1, keepdim=True)


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        (torch.float16, {}),
        (torch.bfloat16, {"top_k": 40, "temperature": 0.7}),
        (torch.float32, {"top_k": 300, "top_p": 0.6, "temperature": 2}),
        (torch.bfloat16, {"top_p": 0.9, "min_p": 0.05}),
    ],
)
def test_a_draw_lands_on_its_tokens_share(dtype, options, backend):
    logits, uniforms = 3 * normal(6, 3001, dtype=dtype), torch.rand(6)
    logits[:, 0], uniforms[:2] = -math.inf, torch.tensor([0, 1 - 2**-24])
    tokens = ops.sample(logits, uniforms, **options)[:, None]
    shares = filtered(logits, **options)
    own, end = (each.gather(1, tokens)[:, 0] for each in (shares, shares.cumsum(-1)))
    assert (own > 0).all()
    assert ((end - own - 1e-5 <= uniforms) & (uniforms < end + 1e-5)).all()


def test_greedy_and_degenerate_draws(backend):
    logits = torch.tensor([[1, 7, math.nan, 7], [math.nan] * 4, [0, 0, math.inf, 0]])
    late = torch.full((3,), 0.9)
    assert ops.sample(logits, late, temperature=0).tolist() == [1, 0, 2]
    assert ops.sample(logits, late, top_p=0).tolist() == [3, 0, 2]
    with pytest.raises(iron.Error, match="top_p must be from 0 to 1"):
        ops.sample(logits, late, top_p=1.5)


@pytest.mark.parametrize(("tokens", "states"), [(27, 16), (1, 5), (0, 16), (9, 128)])
def test_a_selective_scan(tokens, states, backend):
    x, delta, gate = (normal(2, tokens, 37) for _ in range(3))
    b, c = normal(2, tokens, states), normal(2, tokens, states)
    a, skip, state = -torch.rand(37, states), torch.randn(37), torch.randn(2, 37, states)
    want, last = skip * x.double(), state.double()
    for t in range(tokens):
        step = F.softplus(delta[:, t, :, None].double())
        last = (step * a).exp() * last + step * b[:, t, None] * x[:, t, :, None]
        want[:, t] += (last * c[:, t, None]).sum(-1)
    out = (torch.empty_like(x), state)
    ops.selective_scan(x, delta, a, b, c, skip=skip, gate=gate, start=state, softplus=True, out=out)
    assert_near(out[0], want * F.silu(gate.double()))
    assert_near(state, last)
