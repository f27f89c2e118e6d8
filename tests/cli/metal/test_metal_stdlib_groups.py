"""The Metal standard library's functions that threads do together, against NumPy."""

import numpy as np
import pytest
from metal_stdlib import SCALARS, check_table, run

pytestmark = pytest.mark.usefixtures("stdlib_device")


def group_table(prefix, width, x, y):
    """The functions of runs of `width` lanes, on operands that have a row to a thread."""
    runs, filling = (operand.reshape(-1, width, 2) for operand in (x, y))
    lane = np.arange(width)
    signs = np.where(runs > 4, -1, 1)
    pairs = np.where(lane[:, None] % 2, runs[:, lane - 1], filling[:, lane ^ 1])
    votes = (runs[..., :1] > 4).astype(np.int64)
    table = {
        "broadcast(x, 2)": runs[:, 2:3],
        "broadcast_first(x)": runs[:, :1],
        f"shuffle(x, i * 3 % {width})": runs[:, lane * 3 % width],
        "shuffle_xor(x, 3)": runs[:, lane ^ 3],
        "shuffle_up(x, 2)": runs[:, np.where(lane < 2, lane, lane - 2)],
        "shuffle_down(x, 2)": runs[:, np.where(lane + 2 < width, lane + 2, lane)],
        "shuffle_rotate_up(x, 1)": np.roll(runs, 1, axis=1),
        "shuffle_rotate_down(x, 3)": np.roll(runs, -3, axis=1),
        "shuffle_and_fill_up(x, y, 3)": np.hstack([filling[:, -3:], runs[:, :-3]]),
        "shuffle_and_fill_down(x, y, 3)": np.hstack([runs[:, 3:], filling[:, :3]]),
        "shuffle_and_fill_up(x, y, 1, 2)": pairs,
        "sum(x)": runs.sum(axis=1, keepdims=True),
        "min(x - 4)": (runs - 4).min(axis=1, keepdims=True),
        "max(x.y)": runs[..., 1:].max(axis=1, keepdims=True),
        "product(select(GIVEN(1), GIVEN(-1), x > 4))": signs.prod(axis=1, keepdims=True),
        "prefix_inclusive_sum(x)": runs.cumsum(axis=1),
        "prefix_exclusive_sum(x)": runs.cumsum(axis=1) - runs,
        "prefix_inclusive_product(select(GIVEN(1), GIVEN(-1), x > 4))": signs.cumprod(axis=1),
        "prefix_exclusive_product(select(GIVEN(1), GIVEN(-1), x > 4))": signs.cumprod(1) * signs,
        "and(uchar2(x) | 9)": np.bitwise_and.reduce(runs.astype(int) | 9, 1, keepdims=True),
        "or(int2(x))": np.bitwise_or.reduce(runs.astype(int), 1, keepdims=True),
        "xor(uint2(x))": np.bitwise_xor.reduce(runs.astype(int), 1, keepdims=True),
        "all(x.x > 0)": (runs[..., :1] > 0).all(axis=1, keepdims=True),
        "any(x.x > 6)": (runs[..., :1] > 6).any(axis=1, keepdims=True),
        "is_first()": lane[:, None] == 0,
        "active_threads_mask().all()": 1,
    }
    table = {f"{prefix}_{call}": value for call, value in table.items()}
    table[f"{prefix}_vote::vote_t({prefix}_ballot(x.x > 4)) % 251"] = (votes << lane[:, None]).sum(
        axis=1, keepdims=True
    ) % 251
    table[f"i % 2 ? {prefix}_broadcast_first(x) : GIVEN(0)"] = lane[:, None] % 2 * runs[:, 1:2]
    return {
        call: np.broadcast_to(value, runs.shape).reshape(x.shape) for call, value in table.items()
    }


@pytest.mark.parametrize(
    ("prefix", "width", "scalar"),
    [("simd", 32, "float"), ("simd", 32, "short"), ("quad", 4, "half")],
)
def test_group_functions(tmp_path, prefix, width, scalar):
    operands = list(np.random.default_rng(4).integers(0, 8, (3, 64, 2)).astype(SCALARS[scalar]))
    check_table(tmp_path, group_table(prefix, width, *operands[:2]), operands, f"{scalar}2")


def test_simdgroup_matrices(tmp_path):
    source = np.random.default_rng(5).integers(-4, 5, (16, 20)).astype(np.float16)
    out = run(
        tmp_path,
        "simdgroup_matrix.metal",
        "multiply",
        32,
        source=source,
        out=np.zeros((4, 8, 8), "f"),
    )["out"]
    a, b = source[:8, :8].astype(np.float32), source[5:13, 9:17].T.astype(np.float32)
    np.testing.assert_array_equal(out[0], a @ b + 3)
    np.testing.assert_array_equal(out[1], (2 * out[0]).T)
    np.testing.assert_array_equal(out[2], a @ b)

    # Programs rely on which lane holds which elements.
    assert out[3, 0].tolist() == [0, 1, 2, 3, 16, 17, 18, 19]
    assert out[3, :, 0].tolist() == [0, 4, 8, 12, 32, 36, 40, 44]


def test_atomics(tmp_path):
    values = np.random.default_rng(6).integers(-1000, 1000, 96).astype(np.int32)
    bits = values.view(np.uint32)
    out = run(
        tmp_path,
        "atomics.metal",
        "combine",
        96,
        values=values,
        ints=np.zeros(7, np.int32),
        uints=np.array([2**32 - 1, 0, 0, 0, 2**32 - 1], np.uint32),
        floats=np.zeros(3, np.float32),
        longs=np.array([2**64 - 1, 0], np.uint64),
        tickets=np.zeros(96, np.uint32),
    )
    total = values.sum()
    assert out["ints"][:5].tolist() == [total, -total, values.min(), values.max(), 1]
    assert out["ints"][5:].sum() == total
    assert out["uints"].tolist() == [
        np.bitwise_and.reduce(bits | 0x5A),
        np.bitwise_or.reduce(bits & 0xA5),
        np.bitwise_xor.reduce(bits),
        bits.max(),
        bits.min(),
    ]
    assert out["floats"].tolist() == [total / 2, -total, abs(values).sum()]
    assert out["longs"].tolist() == [int(bits.min()) << 32, int(bits.max()) << 32]
    assert sorted(out["tickets"]) == list(range(96))
