"""Conversions, shifts and random numbers, bit for bit."""

import numpy as np
import pytest
import torch
import triton
import triton.language as tl

COUNT = 1024
NARROW = [torch.float16, torch.bfloat16, torch.float8_e5m2, torch.float8_e4m3fn]


def all_finite(dtype):
    """Return every finite value of a float, in order."""
    patterns = torch.arange(256**dtype.itemsize).to(
        torch.int16 if dtype.itemsize == 2 else torch.int8
    )
    values = patterns.view(dtype).double()
    return values[values.isfinite()].unique()


@triton.jit
def narrow(source, outputs, COUNT: tl.constexpr):
    at = tl.arange(0, COUNT)
    x = tl.load(source + at)
    for k in tl.static_range(len(outputs)):
        to = outputs[k].dtype.element_ty
        tl.store(outputs[k] + at, x.to(to, fp_downcast_rounding="rtne"))
        tl.store(outputs[k] + COUNT + at, x.to(to, fp_downcast_rounding="rtz"))


@pytest.mark.oldest
def test_floats_narrow_to_the_nearest_or_toward_zero(device):
    x = torch.randn(COUNT) * 2 ** torch.empty(COUNT).uniform_(-26, 18)
    x[:256] = x[:256].to(torch.float8_e5m2).float().nan_to_num(0, 1, -1) * 1.125  # Ties.
    x[:3] = torch.tensor([torch.inf, -torch.inf, torch.nan])
    outputs = tuple(torch.empty(2, COUNT, dtype=dtype, device=device) for dtype in NARROW)
    narrow[(1,)](x.to(device), outputs, COUNT)
    for output in outputs:
        dtype = output.dtype
        values = all_finite(dtype)
        bounded = x.clamp(values[0], values[-1])
        nearest = (bounded if dtype.itemsize == 1 else x).to(dtype).double()
        below = torch.searchsorted(values, x.abs().double(), right=True) - 1
        inward = values[below].copysign(x)
        inward[:3] = bounded[:3] if dtype == torch.float8_e4m3fn else x[:3]
        expected = torch.stack([nearest, inward])
        torch.testing.assert_close(output.cpu().double(), expected, rtol=0, atol=0, equal_nan=True)


@triton.jit
def widen_bytes(patterns, out, back):
    at = tl.arange(0, 256)
    x = tl.load(patterns + at)
    tl.store(out + at, x.to(tl.float8e5, bitcast=True).to(tl.bfloat16))
    tl.store(out + 256 + at, x.to(tl.float8e4nv, bitcast=True).to(tl.float16))
    wide = x.to(tl.float8e4b15, bitcast=True).to(tl.float32)
    tl.store(out + 512 + at, wide)
    tl.store(back + at, (wide * 1.01).to(tl.float8e4b15).to(tl.uint8, bitcast=True))


@pytest.mark.oldest
def test_every_fp8_widens_exactly(device):
    patterns = torch.arange(256, dtype=torch.uint8)
    out, back = torch.empty(3, 256, device=device), torch.empty_like(patterns, device=device)
    widen_bytes[(1,)](patterns.to(device), out, back)
    e4m3 = patterns.view(torch.float8_e4m3fn).float()
    with_bias_15 = e4m3 / 256
    with_bias_15[127], with_bias_15[255] = 1.875, -1.875
    expected = torch.stack([patterns.view(torch.float8_e5m2).float(), e4m3, with_bias_15])
    torch.testing.assert_close(out.cpu(), expected, rtol=0, atol=0, equal_nan=True)
    assert back.tolist() == [byte - (byte % 128 == 127) for byte in range(256)]


@triton.jit
def shift(out, value):
    count = tl.arange(0, 64)
    tl.store(out + count, value << count)
    tl.store(out + 64 + count, value >> count)
    tl.store(out + 128 + count, value.to(tl.uint32) >> count.to(tl.uint32))


def test_a_shift_past_the_width_leaves_no_bits(device):
    out = torch.empty(3, 64, dtype=torch.uint32, device=device)
    shift[(1,)](out, -77)
    rows = [(-77 << k, -77 >> k, (2**32 - 77) >> k) for k in range(64)]
    assert out.cpu().T.tolist() == [[value % 2**32 for value in row] for row in rows]


@triton.jit
def choose(out, flag: tl.int1):
    tl.store(out, tl.where(flag, 5, 6))


def test_any_number_may_be_given_for_a_flag(checker):
    out = torch.zeros(2)
    choose[(1,)](out, 2)
    choose[(1,)](out[1:], 0)
    assert out.tolist() == [5, 6]


def philox(seed, counter):
    """Philox4x32-10, from Salmon and others' paper."""
    words, key = [counter, 0, 0, 0], [seed % 2**32, seed >> 32]
    for _ in range(10):
        first, second = divmod(0xD2511F53 * words[0], 2**32), divmod(0xCD9E8D57 * words[2], 2**32)
        words = [second[0] ^ words[1] ^ key[0], second[1], first[0] ^ words[3] ^ key[1], first[1]]
        key = [(key[0] + 0x9E3779B9) % 2**32, (key[1] + 0xBB67AE85) % 2**32]
    return words


@triton.jit
def draw(integers, floats, seed):
    at = tl.arange(0, 128)
    tl.store(integers + at, tl.randint(seed, at))
    tl.store(floats + at, tl.rand(seed, at))
    tl.store(floats + 128 + at, tl.randn(seed, at))


@pytest.mark.oldest
def test_random_numbers_are_philox(device):
    seed = 0x1234_5678_9ABC
    integers = torch.empty(128, dtype=torch.uint32, device=device)
    floats = torch.empty(2, 128, device=device)
    draw[(1,)](integers, floats, seed)
    words = np.array([philox(seed, k) for k in range(128)], np.uint32).T
    assert integers.tolist() == words[0].tolist()
    signed = words.view(np.int32)
    uniform = np.where(signed < 0, ~signed, signed).astype(np.float32) * np.float32(
        4.6566127342e-10
    )
    assert floats[0].tolist() == uniform[0].tolist()
    normal = np.sqrt(-2 * np.log(uniform[0])) * np.cos(2 * np.pi * uniform[1])
    np.testing.assert_allclose(floats[1].cpu(), normal, atol=1e-5)


@triton.jit
def follow_addresses(table, out, other):
    at = tl.arange(0, 8)
    pointers = tl.load(table + at).to(tl.pointer_type(tl.int32))
    tl.store(out + at, (pointers + 1).to(tl.int64))
    tl.store(out + 8 + at, tl.load(pointers + 1, at < 4, 0))
    mixed = tl.where(at % 2 == 0, pointers, other + at)
    even, odd = tl.split(tl.join(mixed, other + at))
    tl.store(out + 16 + at, tl.load(even, at < 4, 0) + tl.load(tl.gather(odd, 7 - at, 0)))


def test_a_pointer_keeps_every_bit_of_its_address(device):
    other = torch.arange(10, 18, dtype=torch.int32, device=device)
    addresses = [other.data_ptr() + 8 * (k % 3) for k in range(4)] + [1, 2, 3, -1]
    out = torch.empty(3, 8, dtype=torch.int64, device=device)
    follow_addresses[(1,)](torch.tensor(addresses, device=device), out, other)
    assert out[0].tolist() == [address + 4 for address in addresses]
    assert out[1].tolist() == [11, 13, 15, 11, 0, 0, 0, 0]
    assert out[2].tolist() == [27, 27, 29, 27, 13, 12, 11, 10]
