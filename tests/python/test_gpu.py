"""What only a GPU has: streams, graphs and `.cu` files."""

import time

import pytest
import torch
from conftest import KERNELS, needs_gpu

import iron

pytestmark = needs_gpu

LONG = 200_000_000  # Cycles, for `torch.cuda._sleep`


def test_cuda_files():
    kernels = iron.load(KERNELS / "shift.cu")
    x = torch.arange(100.0, device="cuda")
    out = torch.zeros_like(x)
    kernels.shift[2, 64](x, out, 1.5, shared_bytes=256, **{"bounds.n": 100})
    assert torch.equal(out, x + 1.5)
    kernels["shift<float>"][2, 64](x, out, -1, shared_bytes=256, **{"bounds.n": 2})
    assert out[:3].tolist() == [-1, 0, 3.5]
    places = torch.zeros(32, dtype=torch.int32, device="cuda")
    kernels.count[1, 32](places)
    assert places.tolist() == list(range(32))
    with pytest.raises(iron.UsageError, match="'out' takes i32, and holds i64"):
        kernels.count[1, 32](places.long())


def test_tensors_on_the_wrong_device_are_named(vectors):
    x = torch.ones(8, device="cuda")
    with pytest.raises(iron.UsageError, match=r"'y' is on the host, and .* on cuda:0"):
        vectors.axpy[1, 64](x, x.cpu(), 1, 8)
    with iron.device("cpu"), pytest.raises(iron.UsageError, match=r"on cuda:0, and iron.device"):
        iron.ops.exp(x)
    with iron.device("cuda"), pytest.raises(iron.UsageError, match=r"on the host, and iron.device"):
        iron.ops.exp(x.cpu())


def test_work_goes_on_the_current_stream():
    x = torch.zeros(64, device="cuda")
    iron.ops.negative(x.add_(0))
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(LONG)
        y = iron.ops.negative(x.add_(1))
        iron.synchronize(y)
        assert torch.cuda.current_stream().query()
    assert y.tolist() == [-1] * 64


def test_a_graph_replays_kernels_and_operations():
    a, b = torch.randn(2, 256, 256, device="cuda", dtype=torch.bfloat16)
    places = torch.zeros(32, dtype=torch.int32, device="cuda")
    kernels = iron.load(KERNELS / "shift.cu")

    def work(kernels):
        kernels.count[1, 32](places)
        # One long row takes scratch memory, which the capture's stream has yet to be given.
        return iron.ops.top_k(iron.ops.softmax(iron.ops.matmul(a, b.T)).flatten(), 3)

    work(kernels)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        values, indices = work(kernels)
    a.normal_()
    expected = work(kernels)
    del kernels
    places.zero_()
    graph.replay()
    assert torch.equal(values, expected[0])
    assert torch.equal(indices, expected[1])
    assert places.tolist() == list(range(32))


def test_a_new_kind_of_launch_compiles_during_a_capture():
    storage = torch.randint(3, (1 + 256 * 256,), device="cuda").half()
    aligned, shifted = storage[:-1].view(256, 256), storage[1:].view(256, 256)
    iron.ops.attention(*[aligned[None, None, :, :64].contiguous()] * 3)
    heads = storage[1:][: 256 * 64].view(1, 1, 256, 64)
    iron.ops.matmul(aligned, aligned)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        product = iron.ops.matmul(shifted, aligned)
        attended = iron.ops.attention(heads, heads, heads)
    graph.replay()
    assert torch.equal(product, shifted.clone() @ aligned)
    torch.testing.assert_close(attended, iron.ops.attention(*[heads.clone()] * 3))


def test_a_compiled_model_runs_in_graphs():
    def model(x, w):
        return iron.ops.silu(iron.ops.matmul(x + 1, w))

    compiled = torch.compile(model, fullgraph=True, mode="reduce-overhead")
    for _ in range(4):
        x, w = torch.randn(2, 128, 128, device="cuda", dtype=torch.float16)
        torch.testing.assert_close(compiled(x, w), model(x, w))


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="there is no second GPU")
def test_each_tensor_runs_on_its_own_gpu():
    y = iron.ops.negative(torch.ones(8, device="cuda:1"))
    assert (y.device.index, y.tolist(), torch.cuda.current_device()) == (1, [-1] * 8, 0)


def test_cupy_runs_on_its_own_stream():
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        assert iron.ops.negative(cupy.ones(8, "float32")).tolist() == [-1] * 8


def test_jax_lends_its_arrays_on_the_gpu():
    jax = pytest.importorskip("jax")
    if jax.default_backend() != "gpu":
        pytest.skip("this JAX has no GPU")
    out = iron.ops.negative(jax.numpy.ones(8) * 2, out=torch.zeros(8, device="cuda"))
    assert out.tolist() == [-2] * 8


def test_compare_counts_only_the_gpu_and_only_its_own_stream():
    side = torch.cuda.Stream()

    def slow_python(x):
        time.sleep(0.002)
        return x * 2

    def elsewhere(waits, joins):
        def double(x):
            if waits:
                side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                torch.cuda._sleep(LONG // 1000)
                y = x * 2
            if joins:
                torch.cuda.current_stream().wait_stream(side)
            return y

        return double

    candidates = {
        "plain": lambda x: x * 2,
        "slow python": slow_python,
        "early": elsewhere(waits=False, joins=True),
        "late": elsewhere(waits=True, joins=False),
        "joined": elsewhere(waits=True, joins=True),
    }
    result = iron.compare(candidates, torch.randn(1 << 20, device="cuda"), preset="quick")
    print(result)
    assert result.times_us["slow python"] < 100
    assert [result.verdicts[name] for name in ("early", "late", "joined")] == [
        "wrong",
        "wrong",
        "slower",
    ]


def test_compare_finds_the_gpu_from_the_results():
    x = torch.ones(8, device="cuda")

    def slow():
        torch.cuda._sleep(LONG // 100)
        return x * 2

    result = iron.compare({"a": lambda: x * 2, "slow": slow}, preset="quick")
    assert result.times_us["slow"] > 500
