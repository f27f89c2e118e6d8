"""The C launchers of `iron build`, held to what libiron asks of a driver that only records."""

import ctypes
import json
import math
import os
import random
import re
import shutil
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import HERE, fixture_source, iron, make_project

WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]
STRICT = [*WARNINGS, "-std=c99", "-Wmissing-prototypes", "-Wstrict-prototypes", "-Wcast-qual"]
NOT_LOADED, WRONG_GPU, BAD_GRID, BAD_BUFFER, REFUSED, ASSERTION_FAILED = range(-1, -7, -1)
UNITS = ["groups", "at_least", "exactly"]
ODD_NAME = "grxc3xb6xc3x9fe_f32"
C_TYPES = {
    "boolean": ctypes.c_int,
    **dict.fromkeys(["f32", "f16", "bf16", "f8e5m2"], ctypes.c_float),
    "i4": ctypes.c_int8,
    **{f"i{bits}": getattr(ctypes, f"c_int{bits}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": getattr(ctypes, f"c_uint{bits}") for bits in (8, 16, 32, 64)},
}


class Buffer(ctypes.Structure):
    _fields_ = (("address", ctypes.c_uint64), ("length", ctypes.c_size_t))


class Grid(ctypes.Structure):
    _fields_ = (("size", ctypes.c_uint64 * 3), ("unit", ctypes.c_int))


def size_of(dtype):
    return 1 if dtype in {"boolean", "f8e5m2", "i4"} else int(dtype.lstrip("bfiu")) // 8


class Launcher:
    def __init__(self, library, plan, name=None):
        self.library, self.plan, self.name = library, plan, name or plan["entry"]
        self.handle = (ctypes.c_uint64 * 5)()
        self.error = ctypes.create_string_buffer(512)
        sizes = [8 if p["kind"] == "tensor" else size_of(p["dtype"]) for p in plan["parameters"]]
        maps = f"m{len(plan['tensor_maps'])},"
        hidden = {"grid_size": "b12,", "failure": "f1,", "tensor_maps": maps, "workspace": "b8,"}
        layout = [f"b{size}," for size in sizes] + [hidden[name] for name in plan["hidden"]]
        os.environ[f"MOCK_{plan['entry']}"] = "".join(layout)

    def call(self, verb, *arguments):
        status = getattr(self.library, f"{self.name}_{verb}")(self.handle, *arguments, self.error)
        return status, self.error.value.decode() if status != 0 else ""

    def load(self, context=1):
        self.library.cuCtxPushCurrent_v2(ctypes.c_void_p(context))
        outcome = self.call("load")
        self.library.cuCtxPopCurrent_v2(ctypes.byref(ctypes.c_void_p()))
        return outcome

    def launch(self, unit, count, arguments, stream=None, workspace=None):
        values = [
            Buffer(*value) if p["kind"] == "tensor" else C_TYPES[p["dtype"]](value)
            for p, value in zip(self.plan["parameters"], arguments, strict=True)
        ]
        grid = Grid(tuple(count), UNITS.index(unit))
        if workspace is None:
            return self.call("launch", grid, ctypes.c_void_p(stream), *values)
        values.insert(0, Buffer(*workspace))
        return self.call("launch_with_workspace", grid, ctypes.c_void_p(stream), *values)

    def workspace(self):
        """Return one that is just large enough, where the mock driver puts libiron's."""
        count_bytes = getattr(self.library, f"{self.name}_workspace_bytes")
        count_bytes.restype = ctypes.c_size_t
        return 9 << 40, count_bytes(self.handle)

    def line_for_libiron(self, kernel, unit, count, arguments):
        words = [kernel, self.name.rpartition("_")[2], int(self.plan["partial_groups"])]
        words += [*self.plan["group"], unit, *count]
        for p, value in zip(self.plan["parameters"], arguments, strict=True):
            if p["kind"] == "tensor":
                words += [p["dtype"], *value]
            elif isinstance(value, float):
                rounded = struct.pack("d", ctypes.c_float(value).value)
                words += ["float", struct.unpack("Q", rounded)[0]]
            else:
                words += ["signed" if value < 0 else "unsigned", value % 2**64]
        return " ".join(map(str, words)) + "\n"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("launchers")
    make_project(folder, launchers=fixture_source("launchers"))
    for flags in [
        "--arch sm_90 --constant launch=-3 --constant unused=0.5",
        "--arch sm_90 -f scaled --partial-groups",
        "--arch sm_90 -f located --partial-groups --group-size 24,3",
        "-f scaled --partial-groups --prefix any_ -o portable",
    ]:
        output = [] if "-o" in flags else ["-o", "out"]
        done = iron(folder, "build", "--emit", "cuda", *flags.split(), *output)
        if "NVRTC was not found" in done.stderr:
            pytest.skip("NVRTC is not installed")
        assert done.returncode == 0, done.stderr
    mock = ["cc", "-fPIC", "-shared", HERE / "cuda" / "mock_driver.c"]
    subprocess.run([*mock, "-o", "libcuda.so.1"], cwd=folder, check=True)
    traps = ["-fsanitize=undefined,float-cast-overflow", "-fsanitize-undefined-trap-on-error"]
    sources = sorted(folder.glob("*/*.c"))
    subprocess.run(["cc", "-c", "-fPIC", "-O1", *STRICT, *traps, *sources], cwd=folder, check=True)
    objects = [source.stem + ".o" for source in sources]
    link = ["-Wl,-Bsymbolic,-z,defs", "-lm", "-o", "launchers.so"]
    subprocess.run([*mock, *objects, *link], cwd=folder, check=True)
    return folder


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.setenv("MOCK_LOG", str(tmp_path / "launcher.log"))
    (tmp_path / "launcher.log").touch()
    return tmp_path / "launcher.log"


@pytest.fixture
def launcher(project, log):
    library = ctypes.CDLL(project / "launchers.so")

    def make(entry, name=None):
        plans = (json.loads(path.read_text()) for path in project.glob("out/*.cu.json"))
        return Launcher(library, next(plan for plan in plans if plan["entry"] == entry), name)

    return make


def some_buffer(draw, place, length):
    address = (place + 1) << 40
    odd = [(0, length), (address + 1, length), (address + 4, length), ((1 << 40) + 64, length)]
    short = [(address, max(length - 1, 0)), (address, length // 2)]
    return draw.choice(odd + short + [(address, length)] * 24)


def some_size(draw, usual):
    return draw.choice([draw.randint(1, usual)] * 30 + [0, 65536, 2**31, 0xFFFF0001, 2**63])


def scaled_cases(draw):
    for _ in range(150):
        n = draw.choice([some_size(draw, 9000), 2048 * draw.randint(1, 4) + draw.randint(-8, 1)])
        buffers = [some_buffer(draw, k, n % 2**33) for k in range(2)]
        yield draw.choice(["exactly"] * 4 + UNITS), (n, 1, 1), [*buffers, draw.uniform(-9, 9)]


def odd_cases(draw):
    for _ in range(100):
        buffers = [some_buffer(draw, k, 2000) for k in range(2)]
        scalars = [draw.choice([100, -1, 0, 5]), draw.randint(0, 1), 0.3, draw.choice([-3, 2**40])]
        count = (draw.choice([256, 300, 2]), some_size(draw, 3), 1)
        yield draw.choice(UNITS), count, [*buffers, (0, 0), *scalars]


def located_cases(draw):
    for _ in range(200):
        count = [some_size(draw, usual) for usual in (60, 9, 3)]
        buffers = [some_buffer(draw, k, draw.choice([30, 100, 200, 2**34])) for k in range(2)]
        yield draw.choice(UNITS), count, [*buffers, draw.choice([0, -1, 1, 2, 7, 40, 90])]


def product_cases(draw):
    for _ in range(150):
        n, k = (draw.choice([8, 8, 8, 1, 0]) * draw.randint(1, 300) for _ in range(2))
        lengths = [max((n - 1) * max(k, n // 2) + k, 0), k * n, n * n]
        buffers = [some_buffer(draw, *each) for each in enumerate(lengths)]
        yield "groups", (some_size(draw, 8), some_size(draw, 4), 1), [*buffers, n, k]


def computed_cases(draw, dtype):
    if "f" in dtype:
        values = [0.0, -0.0, 0.5, -2.5, 3.3, -127.9, 2049.0, 65519.0, 65520.0, 3e-8, -6e-5, 4e-39]
        values += [1.0625, 1.1875, 1.125, 0.75, 2.0**-10, 3 * 2.0**-17, 464.0]
        values += [2.0**31, 2.0**32, -(2.0**63), 2.0**64, 3.4e38, math.inf, -math.inf, math.nan]
    else:
        bits = int(dtype[1:])
        least = -(2 ** (bits - 1)) if dtype[0] == "i" else 0
        values = [least, least + 1, least + 2**bits - 1, 0, 1, 3, bits, bits + 1]
        values += [draw.randrange(least, least + 2**bits) for _ in range(4)] + [-1] * (least < 0)
    for which in range(34):
        for a in values:
            for b in draw.sample(values, 4):
                yield "groups", (1, 1, 1), [(8, 0), which, a, b]


def verdict_of(message):
    """Return the status that libiron's message stands for, and the words that both must have."""
    if found := re.search(
        r"would access .*?element|the buffer for .*|writes '.*overlaps '\w*'", message
    ):
        return BAD_BUFFER, found[0]
    if found := re.search(r"with these scalars: (.*)", message, re.DOTALL):
        return REFUSED, found[1]
    assert re.search("^$|the grid is|for whole groups|is past th", message)
    return BAD_GRID if message else 0, ""


def test_a_launcher_launches_and_refuses_as_libiron_does(project, launcher, log, tmp_path):
    draw = random.Random(1)
    suites = [
        ("scaled", "scaled_f16", scaled_cases(draw)),
        ("größe", ODD_NAME, odd_cases(draw)),
        ("located", "located_f32", located_cases(draw)),
        ("product", "product_f16", product_cases(draw)),
    ]
    for dtype in ["i8", "i32", "u16", "u64", "i64", "f32", "f16", "bf16", "f8e5m2", "i4"]:
        suites.append(("computed", f"computed_{dtype}", computed_cases(draw, dtype)))
    lines, outcomes = [], []
    for kernel, entry, cases in suites:
        one = launcher(entry)
        assert one.load() == (0, "")
        for case in cases:
            lines.append(one.line_for_libiron(kernel, *case))
            outcomes.append(one.launch(*case, workspace=one.workspace()))
        one.call("unload")

    (project / "launches.txt").write_text("".join(lines))
    variables = {"LD_LIBRARY_PATH": project, "MOCK_LOG": tmp_path / "libiron.log"}
    done = iron(project, "test", "--device", "cpu", IRON_CUDA_SPECIALIZE="0", **variables)
    assert done.returncode == 0, done.stdout + done.stderr
    messages = (project / "outcomes.txt").read_text().split("\0")[:-1]
    for line, (status, message), theirs in zip(lines, outcomes, messages, strict=True):
        wanted, words = verdict_of(theirs)
        assert (status, words in message) == (wanted, True), f"{line}{message}\n{theirs}"
    assert log.read_text().splitlines() == variables["MOCK_LOG"].read_text().splitlines()

    # The cases reach each part of a plan.
    assert {status for status, _ in outcomes} == {0, BAD_GRID, BAD_BUFFER, REFUSED}
    for _, entry, _ in suites[:4]:
        assert log.read_text().count(entry) >= 10
    assert "no-map" in log.read_text()
    assert "map(" in log.read_text()
    assert launcher("scaled_f16").plan["coarsening"] == 8
    tiles = launcher("product_f16").plan
    assert (tiles["persistent"], tiles["shared_is_dynamic"], tiles["cluster"]) == (True, True, 2)


def test_a_map_has_nested_strides_or_if_refused_is_left_to_the_kernel(
    project, launcher, log, monkeypatch
):
    monkeypatch.setenv("MOCK_NESTED_STRIDES", "1")
    # Only in the first tensor could a view start elsewhere.
    tensors = [(1 << 20, 64 * 64 + 8), (2 << 20, 64 * 64), (3 << 20, 64 * 64 + 7)]
    case = ("groups", (1, 1, 1), [*tensors, 64, 64])
    one = launcher("product_f16")
    assert one.load() == one.launch(*case, workspace=one.workspace()) == (0, "")
    assert (log.read_text().count("no-map"), log.read_text().count("map(")) == (1, 2)

    theirs = log.with_name("libiron.log")
    (project / "launches.txt").write_text(one.line_for_libiron("product", *case))
    variables = {"LD_LIBRARY_PATH": project, "MOCK_LOG": theirs, "IRON_CUDA_SPECIALIZE": "0"}
    done = iron(project, "test", "--device", "cpu", **variables)
    assert done.returncode == 0, done.stdout + done.stderr
    assert theirs.read_text() == log.read_text()


def test_only_a_launch_with_a_whole_workspace_may_split(launcher, log):
    one = launcher("product_f16")
    assert one.load() == (0, "")
    address, size = one.workspace()
    needs = one.plan["workspace_bytes"]
    assert size == needs["counters"] + 7 * 3 * needs["group"] > needs["counters"] > 0
    case = ("groups", (2, 1, 1), [(k << 20, 256 * 256) for k in (1, 2, 3)] + [256, 256])
    assert one.launch(*case) == one.launch(*case, workspace=(address, size)) == (0, "")
    launched = re.findall(r"grid (\d+)x.* (\w+)$", log.read_text(), re.MULTILINE)
    assert launched == [("2", f"{0:016x}"), ("20", f"{address:016x}")]

    for workspace, words in [((address, size - 1), f"of {size} bytes"), ((8, size), "aligned")]:
        status, message = one.launch(*case, workspace=workspace)
        assert (status, words in message) == (BAD_BUFFER, True)
    plain = launcher("scaled_f16")
    assert (plain.load(), plain.workspace()[1]) == ((0, ""), 0)


SCALED = ("exactly", (1001, 1, 1), [(1 << 20, 1001), (2 << 20, 1001), 2.0])


def test_any_thread_launches_in_the_context_of_its_handle(launcher, log):
    handles = {context: launcher("scaled_f16") for context in (0x10, 0x20)}
    for context, one in handles.items():
        assert one.load(context) == (0, "")

    def launch_elsewhere(one):
        current = ctypes.c_void_p()
        outcome = one.launch(*SCALED, stream=0x77)
        one.library.cuCtxGetCurrent(ctypes.byref(current))
        return outcome, current.value

    with ThreadPoolExecutor(1) as pool:
        assert set(pool.map(launch_elsewhere, handles.values())) == {((0, ""), None)}
    assert re.findall(r"context (\w+) stream 0x77", log.read_text()) == ["0x10", "0x20"]


def test_waiting_reports_an_assertion_once(launcher):
    one = launcher(ODD_NAME)
    assert one.load() == one.call("wait", None) == (0, "")
    failure = (ctypes.c_uint32 * 4).in_dll(one.library, "mock_failure")
    failure[:] = [1, 4, 5, 6]
    arguments = [(1 << 20, 256), (2 << 20, 256), (0, 0), 0, 1, 1.0, 1]
    assert one.launch("groups", (1, 1, 1), arguments) == (0, "")
    failure[0] = 0
    message = f"{one.plan['assertions'][0]} (in {ODD_NAME}, at program_id 4, 5, 6)"
    assert "no %d is negative" in message
    assert one.call("wait", None) == (ASSERTION_FAILED, message)
    assert one.call("wait", None) == (0, "")


@pytest.mark.parametrize(
    ("variable", "value", "status", "words"),
    [
        ("MOCK_CAPABILITY", "89", WRONG_GPU, "built for sm_90, and this GPU is sm_89"),
        ("MOCK_CAPABILITY", "100", WRONG_GPU, "built for sm_90, and this GPU is sm_100"),
        ("MOCK_FAILING", "cuModuleLoadData", 999, "a driver for CUDA 13.1 cannot load"),
        ("MOCK_FAILING", "cuDeviceGetAttribute", 999, "the mock refused"),
        ("MOCK_FAILING", "cuFuncSetAttribute", 999, "the mock refused"),
        ("MOCK_FAILING", "cuMemHostAlloc", 999, "the mock refused"),
    ],
)
def test_a_failed_load_says_why_and_leaves_nothing(
    launcher, monkeypatch, variable, value, status, words
):
    one = launcher(ODD_NAME)
    live = ctypes.c_int.in_dll(one.library, "mock_live_objects")
    before = live.value
    assert one.load() == (0, "")
    assert live.value == before + 2
    one.call("unload")
    monkeypatch.setenv(variable, value)
    got, message = one.load()
    assert (got, words in message, live.value) == (status, True, before)
    assert one.call("wait", None)[0] == NOT_LOADED


def test_misuse_and_the_drivers_errors_are_return_codes(launcher, monkeypatch):
    one = launcher("scaled_f16")
    assert one.launch(*SCALED) == (NOT_LOADED, "scaled_f16 is not loaded")
    assert "no current CUDA context" in one.call("load")[1]
    assert one.library.scaled_f16_load(None, None) == NOT_LOADED
    assert one.load() == (0, "")
    monkeypatch.setenv("MOCK_FAILING", "cuLaunchKernel")
    assert one.launch(*SCALED) == (999, "cannot launch scaled_f16: the mock refused (CUresult 999)")
    monkeypatch.setenv("MOCK_FAILING", "cuStreamSynchronize")
    assert one.call("wait", None)[0] == 999


def test_without_an_architecture_it_loads_on_any_recent_gpu(launcher, monkeypatch):
    one = launcher("scaled_f16", "any_scaled_f16")
    for capability, status in [("75", WRONG_GPU), ("80", 0), ("120", 0)]:
        monkeypatch.setenv("MOCK_CAPABILITY", capability)
        assert one.load()[0] == status
    assert one.launch(*SCALED) == (0, "")


@pytest.mark.parametrize("compiler", ["cc", "c++", "clang-22", "clang++-22"])
def test_the_headers_go_together_in_c_and_cpp(project, tmp_path, compiler):
    if shutil.which(compiler) is None:
        pytest.skip(f"{compiler} is not installed")
    headers = ["<complex.h>", *(f'"{path}"' for path in sorted(project.glob("*/*.h")) * 2)]
    (tmp_path / "user.c").write_text(
        "".join(f"#include {header}\n" for header in headers)
        + f"""int main(void) {{
  idle_f32_kernel kernel;
  if ({ODD_NAME}_constant_launch != -3 || idle_f32_constant_unused < 0.5) return 1;
  idle_f32_load(&kernel, NULL);
  return idle_f32_launch(&kernel, iron_groups(located_f32_group_y, 1, 1), NULL, NULL) + 1;
}}
"""
    )
    flags = [*WARNINGS, "-Wold-style-cast", "-xc++"] if "++" in compiler else STRICT
    objects = ["-xnone", project / "idle_f32.o", project / "libcuda.so.1"]
    subprocess.run([compiler, *flags, "user.c", *objects], cwd=tmp_path, check=True)
    subprocess.run(tmp_path / "a.out", check=True)
    if compiler == "clang-22":
        subprocess.run([compiler, *STRICT, "-fsyntax-only", *project.glob("*/*.c")], check=True)


def test_without_nvrtc_there_is_cuda_source_and_a_warning(project, tmp_path):
    arguments = ["-f", "scaled", "--emit", "cuda", "-o", tmp_path]
    assert iron(project, "build", *arguments).returncode == 0  # Its launchers must not outlive it.
    done = iron(project, "build", *arguments, IRON_NVRTC="/no/such/library.so")
    assert (done.returncode, "no C launcher was written" in done.stderr) == (0, True)
    assert {path.suffix for path in tmp_path.iterdir()} == {".cu", ".json"}
