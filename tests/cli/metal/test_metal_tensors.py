"""Metal 4's tensors and matmul2d, against NumPy. Small whole numbers make every sum exact."""

import numpy as np
import pytest
from conftest import records
from metal_stdlib import SCALARS, launch, run

pytestmark = pytest.mark.usefixtures("stdlib_device")


def matrix(rows, columns, scalar, seed):
    return np.random.default_rng(seed).integers(-4, 5, (rows, columns)).astype(SCALARS[scalar])


def stored(array, is_transposed):
    return np.ascontiguousarray(array.T if is_transposed else array)


@pytest.mark.parametrize(
    ("scope", "threads", "given", "result", "left", "right"),
    [
        ("execution_simdgroups<4>", 128, "half", "float", 0, 0),
        ("execution_simdgroups<3>", 96, "float", "float", 1, 0),
        ("execution_simdgroup", 32, "char", "int", 0, 1),
        ("execution_thread", 1, "half", "half", 1, 1),
    ],
)
def test_a_product_accumulates_into_ragged_tensors(
    tmp_path, scope, threads, given, result, left, right
):
    a, b, c = matrix(30, 37, given, 1), matrix(37, 41, given, 2), matrix(30, 41, result, 3)
    flags = [
        f"-DSCOPE={scope}",
        f"-DIN={given}",
        f"-DOUT={result}",
        f"-DLEFT={left}",
        f"-DRIGHT={right}",
    ]
    got = run(
        tmp_path,
        "tensors.metal",
        "product",
        threads,
        *flags,
        a=stored(a, left),
        b=stored(b, right),
        c=c,
    )
    np.testing.assert_array_equal(got["c"], a.astype(int) @ b.astype(int) + c)


@pytest.mark.parametrize(("left", "right"), [(0, 0), (1, 1)])
def test_cooperative_operands(tmp_path, left, right):
    a, b = matrix(16, 32, "half", 4), matrix(32, 32, "half", 5)
    got = run(
        tmp_path,
        "tensors.metal",
        "in_registers",
        32,
        f"-DLEFT={left}",
        f"-DRIGHT={right}",
        a=stored(a, left),
        b=stored(b, right),
        c=np.zeros((16, 32), np.float32),
    )
    np.testing.assert_array_equal(got["c"], a.astype(int) @ b.astype(int))


def test_reductions(tmp_path):
    a, b = matrix(24, 8, "float", 6), matrix(8, 24, "float", 7)
    got = run(
        tmp_path,
        "tensors.metal",
        "reductions",
        32,
        a=a,
        b=b,
        c=np.zeros((24, 24), np.float32),
        sums=np.zeros(24, np.float32),
    )
    np.testing.assert_array_equal(got["c"], a @ b - (a @ b).max(1, keepdims=True))
    np.testing.assert_array_equal(got["sums"], (a @ b).sum(0))


def test_slices_and_strides(tmp_path, stdlib_device):
    arrays = {"m": np.arange(15, dtype=np.int32).reshape(3, 5), "out": np.full(5, -1, np.int32)}
    assert run(tmp_path, "tensors.metal", "views", 1, **arrays)["out"].tolist() == [2, 0, -1, 5, 7]
    done, _ = launch(tmp_path, "tensors.metal", "views", 1, "-DROW=2", "--json", **arrays)
    assert [found["kind"] for found in records(done, "finding")] == ["out-of-bounds"] * (
        stdlib_device == "sim"
    )
