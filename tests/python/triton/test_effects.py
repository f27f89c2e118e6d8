"""Printing, assertions and atomics."""

import ctypes

import pytest
import torch
import triton
import triton.language as tl

import iron

on_the_host = pytest.mark.parametrize("device", ["cpu", "sim", "sim:sm_90"], indirect=True)


@triton.jit
def show(x):
    at = tl.arange(0, 2)
    tl.device_print("100% {plain}")
    tl.device_print("x", tl.load(x + at), -tl.program_id(0) - 3)
    tl.device_print("bits", tl.load(x + at), hex=True)
    tl.device_print("at", x + 1)
    tl.device_print("grid", tl.arange(0, 512).reshape(4, 128).to(tl.uint8))


@pytest.mark.oldest
def test_prints_look_like_tritons(device, capfd):
    x = torch.tensor([1.5, -2], dtype=torch.float16, device=device)
    show[(1,)](x)
    x.cpu()
    ctypes.CDLL(None).fflush(None)
    expected = [
        "100% {plain}",
        "idx (0) x: (operand 0) 1.500000",
        "idx (1) x: (operand 0) -2.000000",
        "idx () x: (operand 1) -3",
        "idx (0) bits: 0x3e00",
        "idx (1) bits: 0xc000",
        f"idx () at: {x.data_ptr() + 2:#x}",
        *(f"idx ({k // 128}, {k % 128:3}) grid: {k % 256}" for k in range(512)),
    ]
    assert capfd.readouterr().out.splitlines() == [f"pid (0, 0, 0) {line}" for line in expected]


@triton.jit
def add_within_limit(a, b):
    tl.device_assert(a + b < 1000, "the sum is too great")
    return a + b


@triton.jit(debug=True)
def guarded_sum(x, out):
    values = tl.load(x + tl.arange(0, 64))
    tl.device_assert(values >= 0, "a value is negative")
    tl.store(out, tl.reduce(values, 0, add_within_limit))


@on_the_host
def test_assertions_name_their_lines_even_in_a_combiner(device):
    x, out = torch.ones(64, dtype=torch.int32), torch.zeros(1, dtype=torch.int32)
    guarded_sum[(1,)](x, out)
    assert out.item() == 64
    line = add_within_limit.fn.__code__.co_firstlineno + 2
    with pytest.raises(iron.Error, match=f"effects.py:{line}: the sum is too great"):
        guarded_sum[(1,)](x * 16, out)
    x[40] = -1
    with pytest.raises(iron.Error, match=f"effects.py:{line + 7}: a value is negative"):
        guarded_sum[(1,)](x, out)


@triton.jit
def update_each(values, totals):
    at = tl.arange(0, 8)
    for k in tl.static_range(len(values)):
        v = tl.load(values[k] + tl.program_id(0) * 8 + at)
        tl.atomic_add(totals[k] + at, v, at != 3, sem="relaxed")
        if v.dtype.primitive_bitwidth >= 32:
            tl.atomic_max(totals[k] + 8 + at, v, sem="relaxed")
            tl.atomic_min(totals[k] + 16 + at, v, sem="relaxed")


@pytest.mark.oldest
def test_atomics_of_each_dtype(device):
    dtypes = [torch.half, torch.bfloat16, torch.float, torch.double, torch.int, torch.long]
    x = torch.randint(-9, 10, (5, 8), device=device)
    totals = tuple(torch.zeros(3, 8, dtype=dtype, device=device) for dtype in dtypes)
    update_each[(5,)](tuple(x.to(dtype) for dtype in dtypes), totals)
    expected = torch.stack([x.sum(0), x.amax(0).clamp(min=0), x.amin(0).clamp(max=0)])
    expected[0, 3] = 0
    for total in totals:
        rows = 3 if total.itemsize >= 4 else 1
        assert total[:rows].tolist() == expected[:rows].tolist(), total.dtype


@triton.jit
def signal(flags, out):
    at = tl.arange(0, 4)
    for k in tl.static_range(len(flags)):
        tl.atomic_store(flags[k] + at, at + 5, at != 2)
        tl.store(out + 4 * k + at, tl.atomic_load(flags[k] + at))
    tl.store(out + 12 + at, tl.atomic_poll(flags[1] + at, at + 5, timeout_ns=1000))
    tl.store(out + 16, tl.atomic_poll(flags[2], 5))


@pytest.mark.skipif(not hasattr(tl, "atomic_poll"), reason="this Triton is too old")
def test_atomic_loads_stores_and_polls(device):
    flags = tuple(
        torch.zeros(4, dtype=d, device=device) for d in (torch.int8, torch.short, torch.long)
    )
    out = torch.zeros(17, dtype=torch.int32, device=device)
    signal[(1,)](flags, out)
    assert out.tolist() == [5, 6, 0, 8] * 3 + [1, 1, 0, 1, 1]
