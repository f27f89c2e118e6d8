"""Kernels on each library's arrays, and what is refused."""

import copy
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from conftest import KERNELS

import iron


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_dsl_kernel_takes_its_dtype_from_the_tensors(vectors, device, dtype):
    x = torch.arange(100, device=device).to(dtype)
    whole = torch.ones(103, device=device, dtype=dtype)
    vectors.axpy[2, 64](x, whole[2:102], 2, 100)
    assert whole.tolist() == [1, 1, *range(1, 200, 2), 1]
    vectors.axpy[(2, 1), [64]](x, whole[2:102], n=np.int64(3), a=np.float32(-2))
    assert whole[:6].tolist() == [1, 1, 1, 1, 1, 7]


def test_each_value_of_a_constant_has_its_own_code(vectors, device):
    out = torch.zeros(40, device=device, dtype=torch.int32)
    for value in (7, -7, 7):
        vectors.fill.threads(37, 32)(out, value=value)
        assert out.tolist() == [value] * 37 + [0] * 3


def test_a_metal_template_takes_its_dtype_from_the_tensors(rows, device):
    for dtype, factor in [(torch.float32, 3), (torch.float16, 0.5), (torch.float32, -1.5)]:
        x = torch.arange(50, device=device, dtype=dtype)
        out = torch.zeros_like(x)
        rows.scale[1, 64](x, out, 50, factor=factor)
        assert torch.equal(out, x * factor)
    with pytest.raises(
        iron.UsageError, match="versions for f32, f16, and its first tensor holds i"
    ):
        rows.scale[1, 64](x.int(), out, 50, factor=1)


def test_metal_takes_threadgroup_memory_structs_and_textures(rows):
    x = np.arange(64, dtype=np.float32)
    rows.reverse[1, 64](x, 256, True)
    rows.line[1, 64](x, np.array([(2, 1)], [("slope", "f4"), ("offset", "f4")]))
    assert x.tolist() == list(range(127, 0, -2))
    with pytest.raises(iron.UsageError, match="'by' refers to 8 bytes, and was given 4"):
        rows.line[1, 64](x, bytes(4))
    rows.look_up[1, 1](np.array([[2, 4]], np.float32), "pixel,linear", x)
    assert x[0] == 3


def test_numpy_jax_and_pytorch_mix(vectors):
    jax = pytest.importorskip("jax")

    def from_jax(dtype):
        return jax.numpy.arange(8, dtype=dtype, device=jax.devices("cpu")[0])

    y = np.ones(8, np.float32)
    vectors.axpy[1, 64](torch.ones(8, requires_grad=True), y, 1, 8)
    vectors.axpy[1, 64](from_jax("float32"), y, 1, 8)
    assert y.tolist() == list(range(2, 10))
    halves = torch.zeros(8, dtype=torch.bfloat16)
    vectors.axpy[1, 64](from_jax("bfloat16"), halves, 1, 8)
    assert halves.tolist() == list(range(8))
    for x in (from_jax("float32"), from_jax("bfloat16")):
        with pytest.raises(iron.UsageError, match="'y' is read-only"):
            vectors.axpy[1, 64](x + 1, x, 1, 8)


def test_any_array_with_dlpack_is_lent_and_then_let_go(vectors):
    class Foreign:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

        __dlpack__ = None

    y = np.zeros(8, np.float32)
    vectors.axpy[1, 64](Foreign(np.ones(8, np.float32)), Foreign(y), 3, 8)
    assert y.tolist() == [3] * 8
    y.resize(16)  # NumPy refuses while anything else refers to it.
    y.flags.writeable = False
    with pytest.raises(iron.UsageError, match="'y' is read-only"):
        vectors.axpy[1, 64](y + 1, Foreign(y), 3, 8)


def read_only():
    return np.frombuffer(bytes(32), np.float32)


X = torch.ones(8)
REFUSALS = {
    "dtype": ((X, X.half(), 1, 8), "'y' takes f32 here, and holds f16"),
    "unlisted dtype": ((X.int(), X, 1, 8), "'x' takes f32 or f16 or bf16 here, and holds i32"),
    "f64": ((X.double(), X, 1, 8), "'x' holds torch.float64"),
    "NumPy f64": ((X, np.ones(8), 1, 8), "'y' holds float64"),
    "byte order": ((np.ones(8, ">f4"), X, 1, 8), "'x' holds >f4"),
    "objects": ((np.array([None]), X, 1, 8), "'x' holds object"),
    "records of objects": ((np.zeros(2, [("a", "O")]), X, 1, 8), "'x' holds"),
    "strides": ((torch.ones(16)[::2], X, 1, 8), "'x' is not contiguous"),
    "transposed": ((X, torch.ones(2, 4).T, 1, 8), "'y' is not contiguous"),
    "expanded": ((torch.ones(1).expand(8), X, 1, 8), "'x' is not contiguous"),
    "reversed": ((np.ones(8, np.float32)[::-1], X, 1, 8), "'x' is not contiguous"),
    "negated": ((torch.ones(1, dtype=torch.cfloat).conj().imag, X, 1, 1), "'x' is a view with"),
    "misaligned": ((np.zeros(33, np.uint8)[1:].view(np.float32), X, 1, 8), "'x' is not aligned"),
    "read-only": ((X, read_only(), 1, 8), "'y' is read-only"),
    "meta": ((X.to("meta"), X, 1, 8), "'x' (cannot lend|is neither)"),
    "sparse": ((X.to_sparse(), X, 1, 8), "'x' cannot lend"),
    "list": (([1.0] * 8, X, 1, 8), "'x' is of the type list"),
    "None": ((None, X, 1, 8), "'x' is a tensor"),
    "number for a tensor": ((X.data_ptr(), X, 1, 8), "'x' is a tensor"),
    "tensor for a number": ((X + 1, X, 1, X[0].int()), "'n' is a scalar"),
    "string": ((X + 1, X, "1", 8), "'a' cannot be a string"),
    "complex": ((X + 1, X, np.complex64(1j), 8), "'a' is of the type"),
    "large": ((X + 1, X, 1, 2**32), "'n' is u32, which cannot hold 4294967296"),
    "negative": ((X + 1, X, 1, -1), "'n' is u32, which cannot hold -1"),
    "fraction": ((X + 1, X, 1, 1.5), "'n' is u32, which cannot hold 1.5"),
    "huge": ((X + 1, X, 1, 2**64 + 8), "'n' is an integer that does not fit"),
    "infinite": ((X + 1, X, -1e39, 8), "'a' is f32, which cannot hold"),
    "too few": ((X + 1, X, 1), "'n' is missing"),
    "too many": ((X + 1, X, 1, 8, 8), r"takes 4 arguments \(x, y, a, n\), and was given 5"),
    "overlap": ((X, X, 1, 8), "writes 'y', which overlaps 'x'"),
    "short": ((torch.ones(64), X, 1, 64), r"would access y\[63\], and that buffer has 8"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_a_wrong_argument_is_named(vectors, case):
    arguments, message = REFUSALS[case]
    with pytest.raises(iron.UsageError, match=message):
        vectors.axpy[1, 64](*arguments)
    assert X.tolist() == [1] * 8


def test_wrong_keywords_are_named(vectors):
    out = torch.zeros(32, dtype=torch.int32)
    for keywords, message in [
        ({}, "value"),
        ({"value": 2**31}, "value"),
        ({"value": "1"}, "'value' needs a number"),
        ({"value": 7, "vaule": 1}, "no parameter 'vaule': it has out, value"),
        ({"value": 7, "out": out}, "'out' is given twice"),
    ]:
        with pytest.raises(iron.UsageError, match=message):
            vectors.fill.threads(32, 32)(out, **keywords)


@pytest.mark.parametrize(
    "grid", [4, (1, 2, 3), (-1, 64), (1, 0), (1, 2048), (1.5, 64), (2**70, 1), ((1,) * 4, 1)]
)
def test_a_wrong_grid_is_refused(vectors, grid):
    with pytest.raises(iron.UsageError):
        vectors.axpy[grid]


def test_a_model_that_holds_kernels_can_be_copied(vectors):
    assert copy.deepcopy([vectors, vectors.axpy]) == [vectors, vectors.axpy]


def test_metal_names_its_arguments_too(rows):
    x = torch.ones(64)
    for arguments, message in [
        ((x, torch.ones(128)[::2], 64), "'out' is not contiguous"),
        ((x, read_only(), 8), "'out' is read-only"),
        ((x, x.byte(), 16), "'out' takes f32, and holds u8"),
        ((x, x.half(), 16), "'out' is .* holds f16"),
        ((x, x, 2**32), "'n' .* cannot hold"),
    ]:
        with pytest.raises(iron.UsageError, match=message):
            rows.scale[1, 64](*arguments, factor=3)


def test_a_cuda_file_is_listed_without_a_gpu():
    kernels = iron.load(KERNELS / "shift.cu")
    assert list(kernels) == ["shift", "count"]
    with pytest.raises(iron.UsageError, match=r"\.cu files run on cuda"):
        kernels.count[1, 32](torch.zeros(32, dtype=torch.int32))


def test_threads_launch_at_once(vectors, device):
    def work(step):
        x, y = torch.ones(64, device=device), torch.zeros(64, device=device)
        for _ in range(200):
            vectors.axpy[1, 64](x, y, step, 64)
        return y.unique().item()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [0, 200, 400, 600]


def test_python_runs_beside_a_launch(vectors):
    x = torch.zeros(64)
    launch = vectors.spin[2, 32]
    launch(x, 1)
    thread = threading.Thread(target=launch, args=(x, 1_000_000))
    thread.start()
    turns = 0
    while thread.is_alive():
        time.sleep(0.001)
        turns += 1
    assert turns > 3
