"""`triton.autotune` on Iron."""

import math

import pytest
import torch
import triton
import triton.language as tl

import iron
from iron.triton import TuningWarning
from iron.triton._session import running_on

pytestmark = pytest.mark.filterwarnings("error::iron.triton.TuningWarning")


@triton.jit
def scale(x, out, n, BLOCK: tl.constexpr, LOST=0, FACTOR=2.0, ROUNDS=2):
    """With `LOST`, it leaves out some of the last elements."""
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + i, i < n)
    noise = value
    for _ in range(ROUNDS):
        noise = tl.sin(noise)
    tl.store(out + i, tl.where(noise > 2, noise, value * FACTOR), i < n - LOST)


def tuned(kernel, *settings, **options):
    configs = [triton.Config({"BLOCK": 32} | one) for one in settings]
    return triton.autotune(configs, ["n"], **options)(kernel)


def blocks(meta):
    return (triton.cdiv(meta["n"], meta["BLOCK"]),)


def may_win(kernel):
    return [math.isfinite(times[0]) for times in kernel.configs_timings.values()]


@pytest.mark.oldest
@pytest.mark.parametrize("device", ["cpu", "cuda"], indirect=True)
def test_the_fastest_that_is_right_wins(device):
    kernel = tuned(scale, {"ROUNDS": 2000}, {"LOST": 3}, {"ROUNDS": 200}, {"ROUNDS": 1000})
    x = torch.randn(1000, device=device)
    out = 2 * x  # As memory may be that held an earlier result.
    with pytest.warns(TuningWarning, match=r"LOST: 3.* 'out' differs in 3 elements: at offset 997"):
        kernel[blocks](x, out, 1000)
    assert kernel.best_config.kwargs["ROUNDS"] == 200
    assert may_win(kernel) == [True, False, True, True]
    kernel[blocks](x + 1, out, 1000)
    assert torch.equal(out, 2 * (x + 1))


def test_of_an_even_split_the_first_is_kept(checker, monkeypatch):
    x, out = torch.randn(2, 100)
    kernel = tuned(scale, {"FACTOR": 3.0}, {}, {"ROUNDS": 3}, {"FACTOR": 3.0, "ROUNDS": 3})
    with pytest.warns(TuningWarning, match="Neither result is the commoner"):
        kernel[blocks](x, out, 100)
    assert may_win(kernel) == [True, False, False, True]
    assert torch.equal(out, 3 * x)
    monkeypatch.setenv("IRON_COMPARE_CONFIGS", "0")
    kernel[blocks](x, out, 99)
    assert all(may_win(kernel))


def test_what_is_not_stored_is_kept_and_is_no_disagreement(checker):
    x, out = torch.randn(2, 100)
    out[90:] = torch.tensor([math.nan, math.inf, 1e30, 0, 1]).repeat(2)
    expected = torch.cat([2 * x[:90], out[90:]])
    tuned(scale, {}, {"ROUNDS": 3})[blocks](x, out, 90)
    torch.testing.assert_close(out, expected, rtol=0, atol=0, equal_nan=True)
    # One stores zeros where the other leaves the caller's.
    x[90:] = 0
    tuned(scale, {}, {"LOST": 10})[blocks](x, torch.zeros(100), 100)


@triton.jit
def accumulate(x, total, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + i, i < n, 0)
    tl.atomic_add(total, tl.sum(value))
    tl.store(x + i, value + 1, i < n)


@pytest.mark.oldest
def test_tensors_end_as_after_one_launch(device):
    def clear(arguments):
        arguments["total"].zero_()

    sizes = {"BLOCK": 32}, {"BLOCK": 128}
    hooked = [triton.Config(size, pre_hook=clear) for size in sizes]
    for kernel, start in [
        (tuned(accumulate, *sizes), 5),
        (tuned(accumulate, *sizes, reset_to_zero=["total"], restore_value=["x"]), 0),
        (triton.autotune(hooked, ["n"])(accumulate), 0),
    ]:
        x, total = torch.randn(1000, device=device), torch.full([1], 5.0, device=device)
        before = x.clone()
        kernel[blocks](x, total, n=1000)
        assert torch.equal(x, before + 1)
        assert total.item() == pytest.approx(start + before.sum().item(), abs=1e-3)
        assert all(may_win(kernel))


@triton.jit
def product(a, b, out, n, BLOCK: tl.constexpr, ROUNDED: tl.constexpr = False):
    tl.static_assert(BLOCK >= 16)
    i, k = tl.arange(0, 64), tl.arange(0, BLOCK)
    sums = tl.zeros((64, 64), tl.float32)
    for start in range(0, n, BLOCK):
        left = tl.load(a + i[:, None] * n + start + k, start + k < n, 0)
        right = tl.load(b + (start + k)[:, None] * 64 + i, (start + k)[:, None] < n, 0)
        sums = tl.dot(left, right, sums)
        if ROUNDED:
            sums = sums.to(tl.bfloat16).to(tl.float32)
    tl.store(out + i[:, None] * 64 + i, sums)


def test_rounding_may_differ_and_what_does_not_fit_is_skipped(checker):
    a, b, out = (
        torch.randn(64, 128).bfloat16(),
        torch.randn(128, 64).bfloat16(),
        torch.empty(64, 64),
    )
    kernel = tuned(product, {"BLOCK": 8}, {"BLOCK": 1024}, {"BLOCK": 64}, {"ROUNDED": True})
    kernel[(1,)](a, b, out, 128)
    assert may_win(kernel) == [False, False, True, True]
    torch.testing.assert_close(out, a.float() @ b.float(), atol=1e-3, rtol=1e-3)
    with pytest.raises(triton.OutOfResources):
        tuned(product, {"BLOCK": 1024}, {"BLOCK": 8})[(1,)](a, b, out, 128)


def test_a_program_that_asks_for_a_gpu_is_tuned_on_the_host():
    with running_on("sim"):
        x, total = torch.ones(100, device="cuda"), torch.zeros(1, device="cuda")
        tuned(accumulate, {}, {"BLOCK": 64}, restore_value=["x"])[blocks](x, total, 100)
        assert (x.is_cuda, total.is_cuda, total.item(), x.sum().item()) == (True, True, 100, 200)


def test_the_checker_sees_every_configuration(checker):
    x, out = torch.randn(100), torch.zeros(100)
    kernel = tuned(scale, {}, {"LOST": -2})
    with pytest.raises(iron.FindingError) as raised:
        kernel[blocks](x, out, 100)
    assert "LOST: -2" in raised.value.__notes__[0]
    assert not out.any()


def test_winners_are_kept_for_each_device_and_on_disk():
    def launch(kernel):
        kernel.configs_timings = None
        kernel[blocks](*torch.randn(2, 64), 64)
        return kernel.configs_timings

    timed = []

    def bench(call, quantiles):
        timed.append(call())
        return [-len(timed)] * 3

    kernel, again = (
        tuned(scale, {}, {"ROUNDS": 3}, cache_results=True, do_bench=bench) for _ in "12"
    )
    tritons_key = (64, "torch.float32", "torch.float32")
    kernel.cache[tritons_key] = None
    with iron.device("sim"):
        assert launch(kernel)
        assert (kernel.best_config, timed) == (kernel.configs[0], [])
    assert launch(kernel)
    assert not launch(kernel)
    assert launch(again)
    assert kernel.best_config == again.best_config == kernel.configs[1]
    assert (len(timed), len(kernel.cache), kernel.cache[tritons_key]) == (2, 3, None)
