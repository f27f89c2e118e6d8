import itertools
import math

import pytest
import torch
from near import assert_near, normal

import iron
from iron import ops


def attend(q, k, v, causal=True, window=0, soft_cap=0, sinks=None):
    """Return the results and their log-sum-exp, in f64, from (..., heads, tokens, size)."""
    k, v = (one.double().repeat_interleave(q.shape[-3] // k.shape[-3], -3) for one in (k, v))
    scores = q.double() @ k.mT / math.sqrt(q.shape[-1])
    if soft_cap:
        scores = soft_cap * (scores / soft_cap).tanh()
    queries, keys = scores.shape[-2:]
    behind = torch.arange(queries)[:, None] + keys - queries - torch.arange(keys)
    if causal:
        scores = scores.masked_fill((behind < 0) | (behind >= (window or keys)), -math.inf)
    sink = torch.full((1,), -1e300, dtype=torch.double) if sinks is None else sinks.double()
    scores = torch.cat([scores, sink[:, None, None].expand(*scores.shape[:-1], 1)], -1)
    totals = scores.logsumexp(-1)
    return scores.softmax(-1)[..., :-1] @ v, totals.masked_fill(totals < -1e299, -math.inf)


def attend_tokens(q, k, v, **options):
    return attend(*(one.transpose(0, 1) for one in (q, k, v)), **options)[0].transpose(0, 1)


def assert_gradients_near(got, want, inputs):
    d_out = torch.randn_like(got)
    expected = torch.autograd.grad(want, inputs, d_out.double())
    for actual, each in zip(torch.autograd.grad(got, inputs, d_out), expected, strict=True):
        assert_near(actual.to(got.dtype), each, 8)


def every_option(heads):
    return {"window": 70, "soft_cap": 1.5, "sinks": torch.randn(heads)}


@pytest.mark.parametrize(
    ("queries", "keys", "size", "value_size", "kind"),
    [
        (70, 150, 64, 64, "full"),
        (200, 131, 128, 128, "causal"),
        (150, 260, 40, 24, "every"),
        (33, 40, 192, 128, "causal"),
        (3, 0, 8, 8, "full"),
    ],
)
def test_attention_and_its_gradients(queries, keys, size, value_size, kind, backend):
    q = normal(2, queries, 4, size).transpose(1, 2).requires_grad_()
    k, v = (normal(2, 2, keys, side).requires_grad_() for side in (size, value_size))
    options = {"causal": kind != "full", **(every_option(4) if kind == "every" else {})}
    inputs = [q, k, v] + ([options["sinks"].requires_grad_()] if kind == "every" else [])
    want, totals = attend(q, k, v, **options)
    assert_near(ops.attention_with_totals(q, k, v, **options)[1], totals)
    got = ops.attention(q, k, v, **options)
    assert_near(got, want, 3)
    assert_gradients_near(got, want, inputs)


def test_deterministic_gradients_repeat_their_bits(backend):
    q, k, v, d_out = (normal(1, 2, 400, 32, dtype=torch.float32) for _ in range(4))
    out, totals = ops.attention_with_totals(q, k, v)
    runs = [
        ops.attention_backward(q, k, v, out, d_out, totals, deterministic=on)[0]
        for on in (True, True, False)
    ]
    assert torch.equal(runs[0], runs[1])
    assert_near(runs[0], runs[2], 4)


@pytest.mark.parametrize("kind", ["full", "every"])
def test_sequences_of_different_lengths(kind, backend):
    query_starts, key_starts = [2, 3, 3, 140, 171], [0, 80, 85, 222, 222]
    q = normal(175, 4, 32).requires_grad_()
    k, v = (normal(225, 2, 32).requires_grad_() for _ in range(2))
    options = {"causal": kind != "full", **(every_option(4) if kind == "every" else {})}
    want = torch.zeros(q.shape, dtype=torch.double)
    for own, keys in zip(*(itertools.pairwise(s) for s in (query_starts, key_starts)), strict=True):
        own, keys = slice(*own), slice(*keys)
        want[own] = attend_tokens(q[own], k[keys], v[keys], **options)
    starts = [torch.tensor(one, dtype=torch.int32) for one in (query_starts, key_starts)]
    got = ops.varlen_attention(q, k, v, *starts, **options)
    assert_near(got, want, 3)
    assert_gradients_near(got, want, [q, k, v])


@pytest.mark.parametrize("kind", ["plain", "every"])
@pytest.mark.parametrize("new_tokens", [None, [1, 0, 150, 7]])
def test_a_paged_cache(new_tokens, kind, backend):
    lengths, page = [300, 0, 150, 17], 16
    both = torch.full((80, 2, page, 2, 64), math.nan, dtype=torch.bfloat16)
    table = torch.randperm(80, dtype=torch.int32).view(4, 20)
    keys, values = ([normal(length, 2, 64) for length in lengths] for _ in range(2))
    places = [torch.arange(length) for length in lengths]
    slots = [
        pages[own // page] * page + own % page for pages, own in zip(table, places, strict=True)
    ]
    ops.append_cache(torch.cat(keys), torch.cat(values), torch.cat(slots), *both.unbind(1))
    table[3, 2:] = -1

    counts = new_tokens or [1] * 4
    q = normal(sum(counts), 6, 64)
    options = every_option(6) if kind == "every" else {}
    want = [
        attend_tokens(*each, **options) for each in zip(q.split(counts), keys, values, strict=True)
    ]
    if new_tokens:
        options["query_starts"] = torch.tensor([0, *itertools.accumulate(counts)])
    got = ops.paged_attention(q, *both.unbind(1), table, torch.tensor(lengths), **options)
    assert_near(got, torch.cat(want), 3)


def test_decoding_with_every_option(backend):
    q, k, v = normal(3, 12, 32)[:, :4], normal(3, 2, 700, 32), normal(3, 2, 700, 32)
    options = every_option(4) | {"window": 600}
    got = ops.decode_attention(q, k, v, torch.tensor([700, 33, -1], dtype=torch.int32), **options)
    for own, length in enumerate([700, 33, 0]):
        want = attend(q[own, :, None], k[own, :, :length], v[own, :, :length], **options)[0]
        assert_near(got[own], want[:, 0], 3)


def test_wrong_arguments_are_named():
    x, pages, one = normal(4, 2, 8), normal(3, 4, 2, 8), torch.tensor([1])
    for call, message in [
        (lambda: ops.attention(x, x, x, window=2), "a window is only for causal attention"),
        (lambda: ops.attention(x, x, x, soft_cap=-1), "soft_cap must be positive"),
        (lambda: ops.attention(x, x, x, sinks=torch.ones(3)), r"sinks must have the shape \(4\)"),
        (
            lambda: ops.varlen_attention(x, x, x, one, one.repeat(2)),
            "key_starts must have the shape",
        ),
        (
            lambda: ops.paged_attention(x, pages, pages, one[None], one),
            "lengths must have the shape",
        ),
        (lambda: ops.append_cache(x, x, one.repeat(4), pages, pages), "must not overlap"),
    ]:
        with pytest.raises(iron.Error, match=message):
            call()
