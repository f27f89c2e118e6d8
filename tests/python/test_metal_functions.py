"""Metal kernels as MLX and PyTorch take them."""

import numpy as np
import pytest
import torch
from conftest import needs_gpu

import iron

pytestmark = pytest.mark.usefixtures("sim")


@pytest.fixture(params=["cpu", "sim", pytest.param("cuda", marks=needs_gpu)])
def place(request):
    torch.manual_seed(0)
    with torch.device("cuda") if request.param == "cuda" else iron.device(request.param):
        yield request.param


def launch(kernel, *inputs, shape=None, dtype=torch.float32, threads=None, **options):
    shape = inputs[0].shape if shape is None else shape
    (out,) = kernel(
        inputs=inputs,
        output_shapes=[shape],
        output_dtypes=[dtype],
        grid=(threads or int(np.prod(shape)), 1, 1),
        threadgroup=(256, 1, 1),
        **options,
    )
    return out


EXP = """
    uint elem = thread_position_in_grid.x;
    T tmp = inp[elem];
    out[elem] = metal::exp(tmp);
"""


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_template_takes_dtypes_and_rows_are_made_contiguous(place, dtype):
    x = torch.randn(30, 10).to(dtype).T
    kernel = iron.metal_kernel("myexp", ["inp"], ["out"], EXP)
    torch.testing.assert_close(launch(kernel, x, dtype=dtype, template=[("T", dtype)]), x.exp())


def test_strides_and_shapes_reach_a_kernel_that_names_them(place):
    source = """
        uint i = thread_position_in_grid.x;
        out[i] = x[elem_to_loc(i, x_shape, x_strides, x_ndim)] + (NEGATE ? -STEP : STEP) * scale
                 + x_strides[0];
    """
    kernel = iron.metal_kernel("gather", ["x", "scale"], ["out"], source, "", False)
    x = torch.randn(6, 8)[::2, 1:5]
    out = launch(kernel, x, 0.5, template=[("NEGATE", True), ("STEP", 4)])
    torch.testing.assert_close(out, x - 2 + 16)


def test_outputs_can_be_atomic_and_start_from_a_value(place):
    source = (
        "atomic_fetch_add_explicit(out, twice(x[thread_position_in_grid.x]), memory_order_relaxed);"
    )
    kernel = iron.metal_kernel(
        "total", ["x"], ["out"], source, "int twice(int x) { return 2 * x; }", atomic_outputs=True
    )
    x = torch.arange(300, dtype=torch.int32)
    assert (
        launch(kernel, x, shape=[1], dtype=torch.int32, threads=300, init_value=5).item() == 89705
    )


def test_numpy_arrays_and_the_names_of_mlx_dtypes():
    kernel = iron.metal_kernel("myexp", ["inp"], ["out"], EXP)
    x = np.linspace(0, 1, 5, dtype=np.float32)[::-1]
    out = launch(kernel, x, dtype=np.float32, template=[("T", "mlx.core.float32")])
    np.testing.assert_allclose(out, np.exp(x), rtol=1e-6)


def test_sim_finds_an_overrun_and_shows_an_output_that_was_counted_on():
    x = torch.ones(16)
    with iron.device("sim"):
        with pytest.raises(iron.FindingError, match=r"out-of-bounds(.|\n)*inp\[elem\]"):
            launch(
                iron.metal_kernel("k", ["inp"], ["out"], EXP),
                x,
                shape=[32],
                template=[("T", x.dtype)],
            )
        add = iron.metal_kernel("add", ["x"], ["out"], "out[thread_position_in_grid.x] += x[0];")
        assert launch(add, x).isnan().all()


def test_wrong_calls_are_named():
    kernel = iron.metal_kernel("k", ["inp"], ["out"], EXP)
    x = torch.ones(16)
    with pytest.raises(iron.UsageError, match="inputs has 2 items, and needs 1"):
        launch(kernel, x, x)
    with pytest.raises(iron.UsageError, match=r"and not torch\.float64"):
        launch(kernel, x.double())
    with pytest.raises(iron.CompileError, match="unknown type name 'T'"):
        launch(kernel, x)
    with pytest.raises(iron.UsageError, match="no name in Metal"):
        iron.metal_kernel("../k", ["inp"], ["out"], EXP)


SHADERS = """
kernel void full(device float* out, constant float& value, uint i [[thread_position_in_grid]]) {
  out[i] = value;
}
kernel void ramp(constant int* steps [[buffer(2)]], constant uint& width [[buffer(1)]],
                 device int* out [[buffer(0)]], uint2 at [[thread_position_in_grid]]) {
  out[at.y * width + at.x] = at.x * steps[0] + at.y * steps[1];
}
"""


def test_a_shader_binds_by_index_with_a_thread_for_each_element(place):
    library = iron.compile_shader(SHADERS)
    x = torch.zeros(1500)
    library.full(x, 2.5)
    assert (x == 2.5).all()
    out = torch.zeros(2, 3, dtype=torch.int32)
    library.ramp(out, 3, [1, 10], threads=(3, 2), group_size=(2, 2), arg_casts={2: "int32"})
    assert out.tolist() == [[0, 1, 2], [10, 11, 12]]


def test_a_shaders_default_group_keeps_to_its_attribute(place):
    library = iron.compile_shader("[[max_total_threads_per_threadgroup(64)]]" + SHADERS)
    assert library.full.max_threads_per_threadgroup == 64
    assert library.ramp.max_threads_per_threadgroup == 1024
    x = torch.zeros(100)
    library.full(x, 2.5)
    assert (x == 2.5).all()


def test_what_pytorch_would_pass_as_other_bytes_is_refused():
    library = iron.compile_shader(SHADERS)
    with pytest.raises(iron.UsageError, match="'value' is f32, and PyTorch would pass 2 as i64"):
        library.full(torch.zeros(4), 2)
    with pytest.raises(iron.UsageError, match="'steps' takes i32, and holds i64"):
        library.ramp(torch.zeros(3, dtype=torch.int32), 3, [1, 10], threads=(3, 1))
    with iron.device("sim"), pytest.raises(iron.FindingError, match="out-of-bounds"):
        library.full(torch.zeros(4), 2.0, threads=5)
    with pytest.raises(iron.CompileError, match=r"shader\.metal:1"):
        iron.compile_shader("kernel void k(")
