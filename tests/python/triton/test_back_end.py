"""Enabling the back end, and what Triton's programs ask of it."""

import importlib
import os
import pickle
import runpy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.tools.tensor_descriptor import TensorDescriptor

import iron

pytestmark = pytest.mark.oldest


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, i < n) + tl.load(y + i, i < n), i < n)


def tritons_state():
    compiler = importlib.import_module("triton.compiler.compiler")
    owners = (compiler, triton.runtime.driver, triton.runtime.Autotuner, triton.JITFunction)
    return [dict(vars(owner)) for owner in owners], dict(triton.backends.backends)


def test_a_kernel_runs_where_its_tensors_are(device):
    x, y, out = torch.randn(3, 100, device=device)
    add[(4,)](x, y, out, 100, BLOCK=32)
    assert torch.equal(out, x + y)


def test_disabling_restores_triton(checker):
    iron.triton.disable()
    before = tritons_state()
    with iron.triton.enable():
        with iron.triton.enable():
            triton.runtime.driver.reset_active()
        assert iron.triton.is_enabled()
        assert triton.runtime.driver.active.get_current_target().backend == "cuda"
        assert tritons_state() != before
    assert not iron.triton.is_enabled()
    assert tritons_state() == before

    # As in two threads, whose blocks overlap.
    first, second = iron.triton.enable(), iron.triton.enable()
    first.__exit__()
    x, y, out = torch.randn(3, 100)
    add[(4,)](x, y, out, 100, BLOCK=32)
    assert torch.equal(out, x + y)
    iron.triton.disable()
    iron.triton.enable()
    second.__exit__()
    assert iron.triton.is_enabled()
    iron.triton.disable()
    iron.triton.disable()
    assert tritons_state() == before


def test_each_back_end_keeps_its_own_kernels(gpu):
    x, y, out = torch.randn(3, 128, device=gpu)
    ours = add[(4,)](x, y, out, 100, BLOCK=32)
    iron.triton.disable()
    theirs = add[(4,)](x, y, out.zero_(), 100, BLOCK=32)
    assert ("cubin" in ours.asm, "cubin" in theirs.asm) == (False, True)
    with iron.triton.enable():
        assert add[(4,)](x, y, out, 100, BLOCK=32) is ours
        theirs[(4, 1, 1)](x, y, out.zero_(), 100, 32)
    assert torch.equal(out[:100], (x + y)[:100])


def test_threads_compile_and_launch_at_once():
    def work(n):
        x, y, out = torch.randn(3, 64)
        with iron.device("sim"):
            add[(4,)](x, y, out, n, BLOCK=16)
        return torch.equal(out[:n], (x + y)[:n])

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(40, 64)))


def test_importing_iron_leaves_triton_alone():
    code = """if True:
        import sys, types, iron
        assert not {"triton", "torch"} & sys.modules.keys()
        sys.modules["torch"] = types.ModuleType("torch")
        for stand_in in None, types.SimpleNamespace(__version__="3.5.1"):
            sys.modules["triton"] = stand_in
            try:
                iron.triton.enable()
            except iron.Error as error:
                print(error, iron.triton.is_enabled())
    """
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    missing, old = done.stdout.splitlines()
    assert "needs `pip install triton`" in missing
    assert old.endswith("needs Triton 3.6 or a later 3.x, and this is Triton 3.5.1 False")


def test_the_interpreter_is_not_mistaken_for_iron(monkeypatch):
    iron.triton.disable()
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    with pytest.raises(iron.Error, match="TRITON_INTERPRET is set"):
        iron.triton.enable()


def test_a_compiled_kernel_is_what_programs_expect(checker, monkeypatch):
    saved, launched = [], []
    runtime = triton.knobs.runtime
    monkeypatch.setattr(runtime, "jit_post_compile_hook", lambda **kw: saved.append(kw["compile"]))
    kernel = add.warmup(torch.float32, torch.float32, torch.float32, 100, BLOCK=64, grid=(1,))
    kernel._init_handles()
    assert min(kernel.n_regs, kernel.metadata.shared) > 0
    assert "tt.store" in kernel.asm["ttir"]
    assert "__global__" in kernel.asm["cuda"]
    assert "kernel" in kernel.asm["msl"]
    with pytest.raises(KeyError, match="no ttgir"):
        kernel.asm["ttgir"]
    add.device_caches.clear()
    preloaded = add.preload(saved[0]["specialization_data"])
    x, y, out = torch.randn(3, 128)
    assert add[(2,)](x, y, out, 100, BLOCK=64) is preloaded
    monkeypatch.setattr(runtime.launch_enter_hook, "calls", [lambda m: launched.append(m.get())])
    kernel[(2, 1, 1)](x, x, out, 128, 64)
    assert torch.equal(out, x + x)
    assert [one["name"] for one in launched] == ["add"]


def test_an_explicit_target_is_left_to_triton():
    signature = dict.fromkeys(["x", "y", "out"], "*fp32") | {"n": "i32", "BLOCK": "constexpr"}
    source = triton.compiler.ASTSource(add, signature, {"BLOCK": 32})
    with pytest.warns(UserWarning, match="Triton, and not Iron"):
        assert "cubin" in triton.compile(source, GPUTarget("cuda", 90, 32)).asm
    assert "cubin" not in triton.compile(source).asm


@pytest.mark.filterwarnings("ignore:Triton, and not Iron")
@pytest.mark.parametrize("device", ["cpu", "cuda"], indirect=True)
def test_torch_compile_works_while_enabled(device):
    def twice(x):
        out = torch.empty_like(x)
        add[(4,)](x, x.sin(), out, 128, BLOCK=32)
        return out.cos()

    if device == "cpu" and torch.cuda.is_available():
        pytest.skip("where there is a GPU, torch.compile takes Triton's kernels for that")
    x = torch.randn(128, device=device)
    backend = "inductor" if device == "cuda" else "aot_eager"
    torch.testing.assert_close(torch.compile(twice, backend=backend)(x), twice(x))


@triton.jit(do_not_specialize=["read", "written", "step"])
def copy_from(x, out, read, written, step):
    i, rows = tl.arange(0, 8), tl.arange(0, 4)[:, None]
    values = (
        tl.load(x + read + rows * 8 + i, rows < 3) + tl.load(x + i * i * step) + tl.load(x + step)
    )
    tl.store(out + written + rows * 8 + i, values, rows < 3)


def test_the_processor_stops_before_a_kernel_leaves_a_storage():
    x, memory = torch.ones(64), np.zeros(128, np.float32)
    out = torch.from_numpy(memory[32:64])[8:]
    copy_from[(1,)](x[8:], out, -8, -8, 1)
    copy_from[(1,)](x, out, 40, 0, 0)
    for tensor, scalars, message in [
        (x, (41, 0, 1), "load is outside the storage of 'x'"),
        (x, (-1, 0, 1), "load is outside"),
        (x, (2**30, 0, 1), "load is outside"),
        (x, (0, 0, 2), "load is outside"),
        (x, (0, 0, -(2**24)), "load is outside"),
        (x[:0], (0, 0, 0), "load is outside"),
        (x, (0, 1, 1), "store is outside the storage of 'out'"),
        (x, (0, -9, 1), "store is outside"),
    ]:
        with pytest.raises(iron.Error, match=rf"test_back_end.py:\d+: .*{message}"):
            copy_from[(1,)](tensor, out, *scalars)
    assert memory.tolist() == [0] * 32 + [3] * 32 + [0] * 64


@triton.heuristics({"LAST": lambda arguments: arguments["pair"][1][0] - 1})
@triton.jit
def take_all(out, pair, nothing, flag, big, huge, negative, real, halves, LAST: tl.constexpr):
    tl.store(out, tl.load(pair[0] + LAST) * pair[1][0] + pair[1][1])
    tl.store(out + 1, 7 if nothing is None else 8)
    tl.store(out + 2, tl.where(flag, 3, 4))
    tl.store(out + 3, big)
    tl.store(out + 4, (huge >> 1).to(tl.int64))
    tl.store(out + 5, negative)
    tl.store(out + 6, (real * 4).to(tl.int64))
    tl.store(out + 7, tl.load(halves).to(tl.int64))


def test_every_kind_of_argument_arrives(device):
    out, x = torch.zeros(8, dtype=torch.int64, device=device), torch.arange(9, device=device)
    halves = triton.reinterpret(
        torch.full([1], 5.0, device=device).half().view(torch.int16), tl.float16
    )
    for flag, big in (True, 2**31), (False, -(2**63)):
        take_all[(1,)](out, (x, (3, 1)), None, flag, big, 2**64 - 1, -(2**31), 2.5, halves)
        assert out.tolist() == [7, 7, 3 if flag else 4, big, 2**63 - 1, -(2**31), 10, 5]


@triton.jit
def copy_described(given, x, out, rows, columns):
    made = tl.make_tensor_descriptor(x, [rows, columns], [columns, 1], [16, 16])
    at = [tl.program_id(0) * 16, tl.program_id(1) * 16]
    out.store(at, given.load(at) + made.load(at))


def test_descriptors_from_the_host_and_from_the_kernel(device):
    x, y, out = torch.randn(3, 20, 24, device=device)
    described = [TensorDescriptor.from_tensor(one, [16, 16]) for one in (x, out)]
    copy_described[(2, 2)](described[0], y, described[1], 20, 24)
    assert torch.equal(out, x + y)


def test_pinned_tensors_go_with_a_gpus(gpu):
    x, pinned, out = torch.randn(64, device=gpu), torch.randn(64).pin_memory(), torch.zeros(64)
    with pytest.raises(iron.UsageError, match="'out' is on the host and not pinned"):
        add[(2,)](x, pinned, out, 64, BLOCK=32)
    out = out.pin_memory()
    add[(2,)](pinned, x, out, 64, BLOCK=32)
    torch.cuda.synchronize()
    assert torch.equal(out, x.cpu() + pinned)


@triton.jit(debug=True)
def check_positive(x):
    tl.device_assert(tl.load(x + tl.arange(0, 32)) > 0, "x is positive")


def test_a_failed_assertion_is_raised_by_its_launch(device):
    x = torch.ones(32, device=device)
    x[7] = 0
    with pytest.raises(iron.Error, match="x is positive"):
        check_positive[(1,)](x)
    check_positive[(1,)](x + 1)


def test_options_are_hints_or_errors(checker):
    x, y, out = torch.randn(3, 64)
    add[(2,)](x, y, out, 64, BLOCK=32, num_ctas=2, maxnreg=32, launch_pdl=True, num_stages=9)
    assert torch.equal(out, x + y)
    for option in {"launch_cooperative_grid": True}, {"ir_override": "add.ptx"}:
        with pytest.raises(iron.CompileError, match=next(iter(option))):
            add[(2,)](x, y, out, 64, BLOCK=32, **option)


def test_bad_grids_and_arguments_are_refused(checker):
    x, y, out = torch.randn(3, 64)
    kernel = add[(np.int64(2), torch.tensor(1))](x, y, out, 64, BLOCK=32)
    add[(0, 5)](x, y, out.zero_(), 64, BLOCK=32)
    assert not out.any()
    for grid in (-1,), (2.0,), (2, None), (2**40,):
        with pytest.raises(iron.UsageError, match="a grid is one to three integers"):
            add[grid](x, y, out, 64, BLOCK=32)
    for arguments, message in [
        ((x, y, out, 64), "takes 5 arguments"),
        ((x, "y", out, 64, 32), "'y' is of the type str"),
        ((x, y.numpy(), out, 64, 32), "'y' is of the type .*ndarray"),
        ((x, y.to("meta"), out, 64, 32), "'y' is neither in the host's memory"),
        ((x, -1, out, 64, 32), "'y' is no address"),
        ((x, y, out, out, 32), "'n' needs a number"),
        ((x, y, out, 2**70, 32), "'n' "),
    ]:
        with pytest.raises(iron.UsageError, match=message):
            kernel[(2,)](*arguments)


@triton.jit
def multiply(a, b, out, SIDE: tl.constexpr, DEPTH: tl.constexpr):
    i, k = tl.arange(0, SIDE), tl.arange(0, DEPTH)
    left, right = tl.load(a + i[:, None] * DEPTH + k), tl.load(b + k[:, None] * SIDE + i)
    tl.store(out + i[:, None] * SIDE + i, tl.dot(left, right))


def test_too_much_shared_memory_is_tritons_error_and_irons(checker):
    a, b = torch.zeros(2, 128 * 1024, dtype=torch.half)
    with pytest.raises(
        triton.OutOfResources, match=r"test_back_end.py:\d+: multiply needs"
    ) as raised:
        multiply[(1,)](a, b, torch.zeros(128 * 128), 128, 1024)
    copied = pickle.loads(pickle.dumps(raised.value))
    assert isinstance(copied, iron.CompileError)
    assert copied.required > copied.limit == 227 << 10


def test_remarks_name_the_file_that_the_kernel_is_in_now(checker, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("IRON_REMARKS", "1")
    text = """import triton, triton.language as tl
@triton.jit
def square(x, out):
    i = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)
    tl.store(out + i, tl.load(x + i * i % 256))
"""
    x, out = torch.randn(256), torch.zeros(256)
    for path in tmp_path / "first.py", tmp_path / "second.py":
        path.write_text(text)
        square = runpy.run_path(os.fspath(path))["square"]
        remarks = iron.triton.remarks(square[(1,)], x, out.zero_())
        assert not out.any()
        assert any(one.startswith(f"{path}:5: ") and "not affine" in one for one in remarks)
        square[(1,)](x, out)
        square[(1,)](x, out)
        assert capsys.readouterr().err.splitlines() == remarks


def test_do_bench_times_the_host():
    x, y, out = torch.randn(3, 1 << 16)
    with iron.device("cpu"):
        whole, part = (
            triton.testing.do_bench(
                lambda n=n: add[(n // 32,)](x, y, out, n, BLOCK=32), 1, 5, return_mode="min"
            )
            for n in (1 << 16, 32)
        )
    assert 0 < part < whole
