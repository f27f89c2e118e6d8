"""Triton kernels as MSL, and as C launchers."""

import ctypes
import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import triton
import triton.language as tl

import iron

ROOT = Path(__file__).parents[3]
MATMUL = ROOT / "examples" / "triton" / "matmul.py"
STRICT = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]
TRAPS = ["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]
BAD_BUFFER, REFUSED = -4, -5

POINTERS = dict.fromkeys(["a", "b", "out"], "*fp16")
BLOCKS = {"BLOCK_M": 128, "BLOCK_N": 128, "BLOCK_K": 64, "num_warps": 8}

matmul = runpy.run_path(str(MATMUL))["matmul"].fn


class Buffer(ctypes.Structure):
    _fields_ = (("address", ctypes.c_uint64), ("length", ctypes.c_size_t))


class Grid(ctypes.Structure):
    _fields_ = (("size", ctypes.c_uint64 * 3), ("unit", ctypes.c_int))


class Launcher:
    def __init__(self, folder, kernel, arguments, driver, **options):
        try:
            iron.triton.emit(kernel, arguments, folder, kinds="cuda", **options)
        except iron.Error as error:
            if "NVRTC was not found" not in str(error):
                raise
            pytest.skip("NVRTC is not installed")
        (source,) = folder.glob("*.c")
        self.name, self.header = source.stem, source.with_suffix(".h").read_text()
        self.plan = json.loads(source.with_suffix(".cu.json").read_text())
        subprocess.run(["cc", "-c", "-fPIC", *STRICT, *TRAPS, source], cwd=folder, check=True)
        link = ["cc", "-fPIC", "-shared", f"{self.name}.o", driver, "-Wl,-Bsymbolic", "-lm"]
        subprocess.run([*link, "-o", "launcher.so"], cwd=folder, check=True)
        self.library = ctypes.CDLL(folder / "launcher.so")
        self.handle, self.error = (ctypes.c_uint64 * 5)(), ctypes.create_string_buffer(512)

    def call(self, verb, *arguments):
        status = getattr(self.library, f"{self.name}_{verb}")(self.handle, *arguments, self.error)
        return status, self.error.value.decode() if status else ""

    def launch(self, grid, *arguments):
        return self.call("launch", Grid((*grid, 1, 1)[:3], 0), None, *arguments)


@pytest.fixture
def on_mock(tmp_path, monkeypatch):
    def load(*arguments, **options):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        launcher = Launcher(folder, *arguments, ROOT / "tests/cli/cuda/mock_driver.c", **options)
        sizes = "".join(
            "b8," if one["kind"] == "tensor" else "b4," for one in launcher.plan["parameters"]
        )
        maps = f"m{len(launcher.plan['tensor_maps'])},"
        hidden = {"grid_size": "b12,", "tensor_maps": maps, "workspace": "b8,"}
        sizes += "".join(hidden[name] for name in launcher.plan["hidden"])
        monkeypatch.setenv(f"MOCK_{launcher.plan['entry']}", sizes)
        launcher.library.cuCtxPushCurrent_v2(ctypes.c_void_p(1))
        assert launcher.call("load") == (0, "")
        return launcher

    monkeypatch.setenv("MOCK_LOG", str(tmp_path / "log"))
    return load


def test_a_specialised_launcher_keeps_tma_and_refuses_what_it_did_not_assume(
    on_mock, tmp_path, monkeypatch
):
    def launch(m, n, k, grid=None, skew=0):
        buffers = [Buffer((place << 40) + skew * (place == 2), 1 << 30) for place in (1, 2, 3)]
        return launcher.launch(
            grid or (triton.cdiv(m, 128), triton.cdiv(n, 128)), *buffers, m, n, k
        )

    example = POINTERS | BLOCKS | dict.fromkeys("mnk", 4096)
    launcher = on_mock(matmul, example, grid=(32, 32), arch="sm_90")
    assert '"(k & 7) == 0"' in launcher.header
    for sizes in (4096, 4096, 4096), (1, 8, 8), (333, 1000, 30000), (2**30, 8, 8):
        assert launch(*sizes) == (0, "")
    launches = (tmp_path / "log").read_text().splitlines()
    assert [line.count("map(") for line in launches] == [3] * 4
    for outcome, condition in [
        (launch(256, 256, 100), "(k & 7) == 0"),
        (launch(256, 100, 256), "(n & 7) == 0"),
        (launch(256, 256, 256, skew=2), "(b & 15) == 0"),
        (launch(-1, 256, 256, (1, 1)), "0 <= m"),
        (launch(256, 256, 0), "k - 1"),
    ]:
        assert outcome[0] == REFUSED
        assert condition in outcome[1]
    monkeypatch.setenv("MOCK_NESTED_STRIDES", "1")  # This driver takes fewer tensor maps.
    assert launch(256, 256, 256) == (
        REFUSED,
        "matmul_iron refuses this launch: it was built for views that TMA can take",
    )
    assert (tmp_path / "log").read_text().splitlines() == launches


@triton.jit
def shifted(unused, x, out, n, start, BLOCK: tl.constexpr):
    """Its wrap can go only if no program reaches it."""
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    first = tl.minimum(tl.program_id(0) // 2 * 3 - start, 100) + tl.program_id(0) % 3
    tl.store(out + i, tl.load(x + (first + tl.arange(0, BLOCK)) % n))


def test_a_launcher_follows_each_programs_arithmetic(on_mock):
    x, out = torch.zeros(2, 4096)
    example = {"unused": "*i8", "x": x, "out": out, "n": 4096, "start": 0, "BLOCK": 256}
    launcher = on_mock(shifted, example, grid=(8,))
    assert [one["name"] for one in launcher.plan["parameters"]] == list(example)[:-1]
    buffers = Buffer(0, 0), Buffer(1 << 40, 4096), Buffer(2 << 40, 1 << 20)
    accepted = 0
    for count in 1, 2, 7, 200:
        for n in -4, 0, 256, 257, 266, 267, 300, 357, 358, 2**31 - 1:
            for start in -(2**31), -200, -3, 0, 1, 2**31 - 1:
                firsts = [min(p // 2 * 3 - start, 100) + p % 3 for p in range(count)]
                status, _ = launcher.launch((count,), *buffers, n, start)
                assert status == REFUSED or 0 <= min(firsts) <= max(firsts) + 256 <= n
                accepted += status == 0
    assert accepted > 30


def test_without_a_grid_every_launch_is_taken_and_overlap_follows_the_example(on_mock):
    x = torch.zeros(4096)
    arguments = {"unused": None, "x": x, "n": "i32", "start": tl.constexpr(3), "BLOCK": 64}
    one, other = Buffer(1 << 40, 4096), Buffer((2 << 40) + 4, 4096)
    apart = on_mock(shifted, arguments | {"out": "*fp32"})
    assert [apart.launch((9,), one, out, 5)[0] for out in (other, one)] == [0, BAD_BUFFER]
    in_place = on_mock(shifted, arguments | {"out": x}, prefix="in_place_")
    assert in_place.launch((9,), one, one, 5) == (0, "")


@pytest.mark.parametrize("grid", [(32, 32), None])
def test_a_launcher_multiplies(gpu, tmp_path, grid):
    example = POINTERS | BLOCKS | dict.fromkeys("mnk", 4096)
    arch = "sm_{}{}".format(*torch.cuda.get_device_capability())
    launcher = Launcher(tmp_path, matmul, example, "-l:libcuda.so.1", grid=grid, arch=arch)
    torch.zeros(1, device=gpu)  # This makes a context current.
    assert launcher.call("load") == (0, "")
    for m, n, k in (1024, 2048, 512), (333, 200, 72), *([] if grid else [(130, 131, 67)]):
        a, b, out = (torch.randn(size, device=gpu).half() for size in ((m, k), (k, n), (m, n)))
        buffers = [Buffer(one.data_ptr(), one.numel()) for one in (a, b, out)]
        assert launcher.launch((triton.cdiv(m, 128), triton.cdiv(n, 128)), *buffers, m, n, k) == (
            0,
            "",
        )
        assert launcher.call("wait", None) == (0, "")
        torch.testing.assert_close(out.float(), a.float() @ b.float(), rtol=2e-3, atol=2e-2)


@pytest.mark.oldest
def test_the_command_writes_msl_that_passes_the_simulator(tmp_path, sim):
    arguments = [f"{name}={value}" for name, value in POINTERS.items()]
    arguments += ["m=i32", "n=i32", "--constant", "k=67", "BLOCK_M=32", "BLOCK_N=32", "BLOCK_K=32"]
    command = [sys.executable, "-m", "iron.triton.build", MATMUL, "matmul", "--emit", "msl"]
    subprocess.run([*command, *arguments, "-o", tmp_path / "out"], check=True)
    plan = json.loads((tmp_path / "out" / "matmul.metal.json").read_text())
    kernel = iron.load(tmp_path / "out" / "matmul.metal")[plan["entry"]]
    a, b, out = torch.randn(50, 67).half(), torch.randn(67, 33).half(), torch.empty(50, 33).half()
    with iron.device("sim"):
        kernel[(2, 2), tuple(plan["group"])](a, b, out, 50, 33)
    torch.testing.assert_close(out.float(), a.float() @ b.float(), rtol=2e-3, atol=1e-2)


@triton.jit
def fill(pair, value):
    tl.store(pair[0] + pair[1], value)


def test_an_examples_one_stays_a_parameter(tmp_path):
    iron.triton.emit(fill, {"pair": (torch.zeros(4), 1), "value": 1}, tmp_path, kinds="msl")
    plan = json.loads((tmp_path / "fill.metal.json").read_text())
    assert [one["dtype"] for one in plan["parameters"]] == ["f32", "i32", "i32"]


@triton.heuristics({"EVEN": lambda arguments: arguments["n"] % 2 == 0})
@triton.jit
def through_table(table, n, EVEN: tl.constexpr):
    tl.store(tl.load(table).to(tl.pointer_type(tl.int32)), n + EVEN)


def test_what_cannot_be_emitted_is_refused(tmp_path):
    good = {"unused": None, "x": "*fp32", "out": "*fp32", "n": "i32", "start": 0, "BLOCK": 64}
    for kernel, arguments, options, message in [
        (print, {}, {}, "takes a function of triton.jit"),
        (shifted, good | {"block": 1}, {}, "no parameter 'block'"),
        (shifted, good | {"x": "*half"}, {}, "'x' takes a tensor, a number, or a type"),
        (shifted, good | {"x": [1]}, {}, "'x' takes a tensor, a number, or a type"),
        (shifted, good, {"grid": (4,)}, "needs an example's value"),
        (shifted, good, {"kinds": "spirv"}, "not as 'spirv'"),
        (shifted, good, {"arch": "sm_1"}, "sm_1"),
        (shifted, good, {"prefix": "../"}, "prefix"),
        (through_table, {"table": "*i64", "n": 4}, {}, "needs 'EVEN'"),
        (through_table, {"table": "*i64", "n": 4, "EVEN": 1}, {}, "uses addresses as numbers"),
    ]:
        with pytest.raises(iron.UsageError, match=message):
            iron.triton.emit(kernel, arguments, tmp_path, **options)
    (tmp_path / "shifted.metal").write_text("// Mine.\n")
    with pytest.raises(iron.UsageError, match="another kind of file"):
        iron.triton.emit(shifted, good, tmp_path, kinds="msl")
    assert [path.name for path in tmp_path.iterdir()] == ["shifted.metal"]
