"""`tl.dot` in each precision and shape, and `tl.dot_scaled` in each format."""

import re

import pytest
import torch
import triton
import triton.language as tl


@triton.jit
def places(ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    return tl.arange(0, ROWS)[:, None] * COLUMNS + tl.arange(0, COLUMNS)[None, :]


@triton.jit
def in_each_precision(a, b, out, PRECISIONS: tl.constexpr):
    at = places(32, 32)
    for k in tl.static_range(len(PRECISIONS)):
        ones = tl.full((32, 32), 1, tl.float32)
        sums = tl.dot(tl.load(a + at), tl.load(b + at), ones, input_precision=PRECISIONS[k])
        tl.store(out + k * 1024 + at, sums)


@pytest.mark.oldest
def test_each_precision_is_as_near_as_it_promises(device):
    bounds = {"ieee": 1e-5, "tf32": 4e-2, "tf32x3": 2e-5, "bf16x3": 3e-4, "bf16x6": 2e-5}
    a, b = torch.randn(2, 32, 32, device=device)
    a[0, 0], b[0, 0] = torch.inf, 1
    out = torch.empty(len(bounds), 32, 32, device=device)
    in_each_precision[(1,)](a, b, out, tuple(map(tl.constexpr, bounds)))
    exact = a.double() @ b.double() + 1
    for found, bound in zip(out, bounds.values(), strict=True):
        torch.testing.assert_close(found[1:].double(), exact[1:], rtol=0, atol=bound)
        assert found[0, 0] == torch.inf


@pytest.mark.parametrize(
    ("precision", "factors"),
    [("ieee", set()), ("tf32x3", {"tf32"}), ("bf16x3", {"bf16"}), ("bf16x6", {"bf16"})],
)
def test_split_precisions_use_tensor_cores(checker, precision, factors):
    a = torch.zeros(32, 32)
    kernel = in_each_precision[(1,)](a, a, a.clone(), (tl.constexpr(precision),))
    assert set(re.findall(r"mma\.sync\S*\.f32\.(\w+)", kernel.asm["cuda"])) == factors


@pytest.mark.parametrize("device", ["sim:sm_90"], indirect=True)
def test_tensor_cores_drop_the_low_bits_of_a_tf32(device):
    a, out = torch.full((32, 32), 1 + 2**-10 - 2**-20), torch.empty(1, 32, 32)
    in_each_precision[(1,)](a, torch.eye(32), out, (tl.constexpr("tf32"),))
    assert out.unique().tolist() == [2]


@triton.jit
def batched(a, b, out, B: tl.constexpr, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    batch = tl.arange(0, B)[:, None, None]
    left, right = (
        tl.load(a + batch * M * K + places(M, K)),
        tl.load(b + batch * K * N + places(K, N)),
    )
    tl.store(
        out + batch * M * N + places(M, N), tl.dot(left, right, out_dtype=out.dtype.element_ty)
    )


@pytest.mark.parametrize(
    ("dtype", "summed", "shape"),
    [
        (torch.float16, torch.float16, (2, 1, 8, 16)),
        (torch.int8, torch.int32, (1, 4, 2, 32)),
        (torch.float8_e4m3fn, torch.float32, (4, 16, 4, 32)),
        (torch.float64, torch.float64, (2, 8, 16, 16)),
    ],
)
def test_small_and_batched_products(device, dtype, summed, shape):
    batches, m, n, k = shape
    a, b = torch.randint(-4, 5, (batches, m, k)), torch.randint(-4, 5, (batches, k, n))
    out = torch.empty(batches, m, n, dtype=summed, device=device)
    batched[(1,)](a.to(dtype).to(device), b.to(dtype).to(device), out, *shape)
    assert out.tolist() == (a @ b).tolist()


@triton.jit
def scaled(
    a,
    a_scales,
    b,
    b_scales,
    out,
    A: tl.constexpr,
    B: tl.constexpr,
    A_SHAPE: tl.constexpr,
    B_SHAPE: tl.constexpr,
):
    left, right = (
        tl.load(a + places(A_SHAPE[0], A_SHAPE[1])),
        tl.load(b + places(B_SHAPE[0], B_SHAPE[1])),
    )
    if a_scales is not None:
        a_scales = tl.load(a_scales + places(32, 2))
    if b_scales is not None:
        b_scales = tl.load(b_scales + places(32, 2))
    sums = tl.dot_scaled(
        left,
        a_scales,
        A,
        right,
        b_scales,
        B,
        lhs_k_pack=A_SHAPE[0] == 32,
        rhs_k_pack=B_SHAPE[1] == 32,
    )
    tl.store(out + places(32, 32), sums)


def factor(kind, packed_axis):
    """Return 32 rows of 64 values as they are stored, their scales, and what those stand for."""
    codes = torch.randint(0, 16, (32, 64), dtype=torch.uint8)
    sizes = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])
    values = torch.cat([sizes, -sizes])[codes.long()]
    if kind in ("bf16", "fp16"):
        return values.to(torch.bfloat16 if kind == "bf16" else torch.float16), None, values
    if kind == "e2m1":
        low, high = codes.unflatten(packed_axis, (-1, 2)).unbind(packed_axis + 1)
        stored = low | high << 4
    else:
        stored = values.to(torch.float8_e4m3fn if kind == "e4m3" else torch.float8_e5m2)
    scales = torch.randint(125, 129, (32, 2), dtype=torch.uint8)
    scales[3, 1] = 255
    return (
        stored,
        scales,
        values * scales.view(torch.float8_e8m0fnu).float().repeat_interleave(32, 1),
    )


@pytest.mark.parametrize(
    ("left", "right", "packed_axis"),
    [("e2m1", "e4m3", 1), ("e5m2", "fp16", 1), ("bf16", "e2m1", 1), ("e2m1", "e2m1", 0)],
)
def test_scaled_products(device, left, right, packed_axis):
    (a, a_scales, a_values), (b, b_scales, b_values) = (
        factor(kind, packed_axis) for kind in (left, right)
    )
    b, out = b.T.contiguous(), torch.empty(32, 32, device=device)
    tensors = [None if one is None else one.to(device) for one in (a, a_scales, b, b_scales)]
    shapes = [tuple(map(tl.constexpr, one.shape)) for one in (a, b)]
    scaled[(1,)](*tensors, out, left, right, *shapes)
    torch.testing.assert_close(out.cpu(), a_values @ b_values.T, rtol=0, atol=0, equal_nan=True)
