"""Bundles, what Iron says of unsuitable machines, and the grid of `--device all`."""

import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import (
    CXX,
    PREFIX,
    by_name,
    fixture_source,
    iron,
    make_project,
    records,
    refusal,
    succeeds,
    write,
)
from mock_driver import build_mock_driver

ADD = """#include "step.h"
constant uint amount [[function_constant(0)]];
kernel void add(device uint* x, uint i [[thread_position_in_grid]]) { x[i] += amount * STEP; }
kernel void faulty(device uint* x) { x[1 << 30] = 1; }
"""
MANIFEST = """[project]
name = "packed"
[bench]
preset = "quick"
budget_ms = 20
[bundle]
files = ["data"]
"""
WINNER = {
    "kernel": "add",
    "device": "cuda",
    "hardware": "Mock GPU, sm_90, 7 multiprocessors",
    "dtype": "u32",
    "shape": [4],
    "config": {"amount": 7},
    "fingerprint": "",
}
LAUNCH = ["--groups", "1", "--group-size", "1", "--buffer", "x=u32:0", "--save", "x=x.npy"]


def bare(bundle, folder, *arguments, **variables):
    """Run a bundle where no compiler can be found."""
    hidden = {"PATH": "/nowhere", "IRON_NVRTC": "/nowhere", "IRON_METAL": "/nowhere"}
    return subprocess.run(
        [bundle / "iron", *map(str, arguments)],
        cwd=folder,
        env=hidden | {name: str(value) for name, value in variables.items()},
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )


def edit_manifest(bundle, change):
    manifest = json.loads((bundle / "iron-bundle.json").read_text())
    change(manifest)
    (bundle / "iron-bundle.json").write_text(json.dumps(manifest))


@pytest.fixture(scope="module")
def project(tmp_path_factory, sim):
    folder = make_project(
        tmp_path_factory.mktemp("project"), MANIFEST, bundled=fixture_source("bundled")
    )
    files = {
        "metal/add.metal": ADD,
        "metal/step.h": "#define STEP 1",
        "cuda/add.cu": "__global__ void add(unsigned* x, unsigned amount) {"
        " x[threadIdx.x] += amount; }",
        "data/amount.txt": "42",
        "iron-tuning.json": json.dumps({"version": 1, "winners": [WINNER]}),
    }
    return write(folder, files)


@pytest.fixture(scope="module")
def on_host(project, tmp_path_factory):
    """A bundle for cpu and sim, moved to an awkward path."""
    succeeds(iron(project, "build", "--bundle", "host", "--device", "cpu,sim"))
    return shutil.move(project / "host", tmp_path_factory.mktemp("moved") / "é a:b $x")


@pytest.fixture
def spare(on_host, tmp_path):
    return shutil.copytree(on_host, tmp_path / "spare")


@pytest.fixture(scope="module")
def on_gpu(project):
    done = iron(project, "build", "--bundle", "gpu", "--device", "cuda", "--arch", "sm_90")
    if "NVRTC was not found" in done.stderr:
        pytest.skip("NVRTC is not installed")
    succeeds(done)
    return project / "gpu"


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    return {"LD_LIBRARY_PATH": build_mock_driver(PREFIX, tmp_path_factory.mktemp("driver"))}


def test_one_command_runs_it_all_without_compilers_or_sources(on_host, tmp_path):
    before = {path: path.stat().st_mtime_ns for path in on_host.rglob("*")}
    done = bare(on_host, tmp_path, "-v", OMP_NUM_THREADS=os.cpu_count() + 1)
    assert done.returncode == 1, done.stderr
    saved = [json.loads(line) for line in (tmp_path / "results.jsonl").read_text().splitlines()]
    tests = [record for record in saved if record["type"] == "test"]
    assert len(tests) == 20
    wrong = [(test["name"], test["dtype"], test["device"]) for test in tests if not test["passed"]]
    assert wrong == [("mixed", "i32", "cpu"), ("mixed", "i32", "sim")]
    assert [record["correct"] for record in saved if record["type"] == "bench"] == [True, True]
    assert "roofline:" in done.stdout
    assert "sweep" in succeeds(iron(tmp_path, "report", "results.jsonl", "-")).stdout
    assert before == {path: path.stat().st_mtime_ns for path in on_host.rglob("*")}

    replay = next((tmp_path / "target" / "replay").glob("mixed*cpu*"))
    assert "4 of 4 elements differ" in bare(on_host, tmp_path, "replay", replay, "--yes").stdout


def test_it_loads_its_own_libraries(on_host, tmp_path):
    done = succeeds(bare(on_host, tmp_path, "test", "-f", "idle", LD_DEBUG="files"))
    loaded = [
        line.split("init: ")[1] for line in done.stderr.splitlines() if "calling init" in line
    ]
    own = [path for path in loaded if "libiron" in path or "libgomp" in path]
    assert own
    assert all(path.startswith(str(on_host)) for path in own)


def test_a_selection_may_have_only_tests_or_only_benches(on_host, tmp_path):
    assert len(records(succeeds(bare(on_host, tmp_path, "-f", "idle", "--json")), "test")) == 4
    assert len(records(succeeds(bare(on_host, tmp_path, "-f", "sweep", "--json")), "bench")) == 2
    assert "no test has 'nothing'" in refusal(bare(on_host, tmp_path, "-f", "nothing"))


def test_what_a_bundle_lacks_is_named(on_host, tmp_path):
    done = bare(on_host, tmp_path, "bench", "--axis", "amount=13")
    assert done.returncode == 1
    assert "this bundle does not have the kernel add_u32" in done.stdout
    assert "has kernels for cpu and sim, and none for cuda" in refusal(
        bare(on_host, tmp_path, "test", "--device", "cuda")
    )
    assert "`iron tune` needs an installed one" in refusal(bare(on_host, tmp_path, "tune"))


def test_the_wrong_processor_is_named_beside_the_right_one(spare, tmp_path):
    def change(manifest):
        manifest["targets"][0] |= {"hardware": "Mock CPU", "features": ["avx9000"]}

    edit_manifest(spare, change)
    here = by_name(iron(tmp_path, "device", "--json"), "device")["cpu"]["description"]
    message = refusal(bare(spare, tmp_path, "test"))
    assert "compiled for Mock CPU, and needs avx9000, which this machine's" in message
    assert here.split(",")[0] in message

    system = " ".join((os.uname().sysname, os.uname().machine))
    (spare / "iron").write_text((spare / "iron").read_text().replace(system, "Plan9 mips"))
    assert f"is for Plan9 mips, and this machine is {system}" in refusal(bare(spare, tmp_path))


def first_kernel(bundle):
    return next(path for path in sorted((bundle / "kernels").iterdir()) if path.is_file())


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda b: first_kernel(b).unlink(), "is missing"),
        (lambda b: first_kernel(b).write_bytes(first_kernel(b).read_bytes()[::-1]), "has changed"),
        (lambda b: (b / "lib/iron-runner").write_bytes(b"cut"), "lib/iron-runner has 3 bytes"),
        (lambda b: os.truncate(b / "lib/iron", 9000), "lib/iron has 9000 bytes"),
        (lambda b: (b / "project/iron.toml").write_text(""), "project/iron.toml has 0 bytes"),
        (lambda b: (b / "lib/iron").unlink(), "lib/iron is missing"),
        (lambda b: (b / "iron-bundle.json").unlink(), "iron-bundle.json is missing"),
        (lambda b: (b / "iron-bundle.json").write_text("{"), "iron-bundle.json: parse error"),
        (lambda b: edit_manifest(b, lambda m: m.pop("files")), "key 'files' not found"),
        (lambda b: edit_manifest(b, lambda m: m.update(complete=False)), "build did not finish"),
        (lambda b: edit_manifest(b, lambda m: m.update(version=2)), "version 2, and this Iron"),
    ],
)
def test_damage_is_found_before_anything_runs(spare, tmp_path, damage, words):
    damage(spare)
    done = bare(spare, tmp_path, "test")
    assert words in refusal(done)
    assert done.stdout == ""


def test_rebuilding_replaces_only_the_bundles_own_files(project, spare, tmp_path):
    write(spare, {"results.jsonl": "mine", "kernels/notes.txt": "mine"})
    stale = set((spare / "kernels").iterdir())
    edit_manifest(spare, lambda manifest: manifest.update(complete=False))
    flags = ["--device", "cpu", "-f", "idle", "--dtypes", "i32", "--json"]
    done = succeeds(iron(project, "build", "--bundle", spare, *flags))
    assert records(done, "artifact")[0]["path"] == str(spare)
    assert len(set((spare / "kernels").iterdir()) & stale) == 2
    assert (spare / "results.jsonl").read_text() == (spare / "kernels/notes.txt").read_text()
    ran = records(succeeds(bare(spare, tmp_path, "--json")), "test")
    assert [(test["name"], test["dtype"]) for test in ran] == [("idle", "i32")]


def test_a_folder_that_is_no_bundle_is_left_alone(project, tmp_path):
    write(tmp_path, {"lib/iron": "mine"})
    assert "holds 'lib', and is not a bundle" in refusal(
        iron(project, "build", "--bundle", tmp_path)
    )
    assert "is a file" in refusal(iron(project, "build", "--bundle", tmp_path / "lib/iron"))
    assert [path.name for path in tmp_path.rglob("*")] == ["lib", "iron"]


def test_a_manifest_cannot_have_a_file_outside_deleted(project, spare, tmp_path):
    write(tmp_path, {"outside": "mine"})
    edit_manifest(spare, lambda m: m["files"].update({"../outside": m["files"]["iron"]}))
    assert "which is outside it" in refusal(iron(project, "build", "--bundle", spare))
    assert (tmp_path / "outside").exists()


def test_a_failed_build_leaves_the_old_bundle(project, spare, tmp_path):
    failing = write(tmp_path, {"c++": '#!/bin/sh\n[ "$1" = --version ]'}) / "c++"
    failing.chmod(0o755)
    flags = ["--bundle", spare, "--device", "cpu", "-f", "idle"]
    assert "idle on cpu: " in refusal(iron(project, "build", *flags, IRON_CXX=failing))
    succeeds(bare(spare, tmp_path, "test", "-f", "tuned"))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--bundle b -f nothing", "there is nothing to bundle"),
        ("--bundle b --device cpu --arch sm_90", "--arch is for cuda"),
        ("--bundle b --device cuda:99", "name the GPU to compile for, as in --arch sm_90"),
        ("--bundle b --emit ptx", "excludes"),
        ("--device cpu", "requires --bundle"),
    ],
)
def test_wrong_calls(project, flags, words):
    assert words in refusal(iron(project, "build", *flags.split()))
    assert not (project / "b").exists()


def test_flags_for_another_processor_are_refused(project):
    flags = ["--bundle", "b", "--device", "cpu"]
    assert "unset IRON_CPU_FLAGS" in refusal(iron(project, "build", *flags, IRON_CPU_FLAGS="-O2"))
    flags = ["--bundle", "b", "--device", "cuda"]
    refused = iron(project, "build", *flags, IRON_CUDA_DEPENDENT_LAUNCH=0)
    assert "unset IRON_CUDA_DEPENDENT_LAUNCH" in refusal(refused)


def test_a_setup_that_crashes_costs_only_its_own_kernels(troubled, tmp_path):
    flags = ["--bundle", tmp_path / "b", "--device", "cpu", "-f", "fail/"]
    built = succeeds(iron(troubled, "build", *flags))
    assert "fail/c aborts: on cpu, its kernels may be missing: crashed" in built.stderr
    succeeds(bare(tmp_path / "b", tmp_path, "test", "-f", "passes"))


def test_a_static_initialiser_gets_its_kernel_from_the_bundle(tmp_path):
    source = """
        #include <iron/iron.h>
        using namespace iron;
        IRON_KERNEL_T(one, (u32), Tensor<T> out) { store(out[program_id<0>()], 1); }
        static const Device cpu = Device::open("cpu");
        static const auto early = cpu.compile(one::kernel_ir_for(u32), Grid::linear(64, 64));
        IRON_TEST("one", u32) {
          early.launch(Grid::linear(64, 64), {cpu.buffer(64, u32)});
          return TestSetup(one::kernel_ir_for(dt))
              .expected(TestBuffer::from_values("out", {1, 1}, dt))
              .grid_1d(2, 2);
        }"""
    library = """
        #include <iron/iron.h>
        using namespace iron;
        IRON_KERNEL_T(two, (u32), Tensor<T> out) { store(out[program_id<0>()], 2); }
        static const auto earlier =
            Device::open("cpu").compile(two::kernel_ir_for(u32), Grid::linear(64, 64));"""
    manifest = '[runner]\nlink_flags = ["-Wl,--no-as-needed"]\nlibraries = ["libearlier.so"]\n'
    folder = make_project(tmp_path / "project", manifest, early=source)
    flags = ["-std=c++20", "-shared", "-fPIC", f"-I{PREFIX}/include", "-Wl,-soname,libearlier.so"]
    command = [CXX, *flags, "-xc++", "-", f"-L{PREFIX}/lib", "-liron", "-o", "libearlier.so"]
    subprocess.run(command, input=library, text=True, cwd=folder, check=True)
    succeeds(iron(folder, "build", "--bundle", tmp_path / "b", "--device", "cpu"))
    assert "1 passed" in succeeds(bare(tmp_path / "b", tmp_path, "test")).stdout


def test_a_gpu_bundle_has_every_kernel_and_a_fault_fails_one_test(on_gpu, driver, tmp_path):
    done = bare(on_gpu, tmp_path, "--json", MOCK_PROCESSORS=9, **driver)
    assert [error["name"] for error in records(done, "error")] == ["faults"]
    assert "does not have" not in done.stdout
    tests = by_name(done, "test")
    assert len(tests) == 9
    assert "the GPU faulted: a mock fault" in tests["faults"]["message"]
    assert "`--device sim` where it was built" in tests["faults"]["message"]
    assert tests["idle"]["passed"]
    assert by_name(done, "choice")["tuned"]["config"] == {"amount": 7}
    assert {rival["candidate"] for rival in records(done, "comparison")} == {"reference", "by hand"}
    assert records(done, "warning")[0]["message"] == (
        "this bundle's kernels were chosen for Mock GPU, sm_90, 7 multiprocessors, "
        "and may not be the fastest for Mock GPU, sm_90, 9 multiprocessors"
    )


@pytest.mark.parametrize(
    ("machine", "words"),
    [
        ({"MOCK_SM": 120}, "this machine's Mock GPU is sm_120"),
        ({"MOCK_DRIVER": 12080}, "this machine's NVIDIA driver is for CUDA 12.8"),
        ({"MOCK_DRIVER": 11040}, "this machine's NVIDIA driver is for CUDA 11.4"),
        ({"LD_LIBRARY_PATH": "$ORIGIN/../../broken"}, "no NVIDIA driver was found"),
    ],
)
def test_the_wrong_gpu_or_driver_is_named_beside_the_right_one(
    on_gpu, driver, tmp_path, machine, words
):
    bundle = shutil.copytree(on_gpu, tmp_path / "bundle")
    edit_manifest(bundle, lambda manifest: manifest["targets"][0].update(driver=13000))
    write(tmp_path / "broken", {"libcuda.so.1": ""})
    needs = "this bundle needs an sm_90 GPU and a driver for CUDA 13.0 or later, but "
    assert needs + words in refusal(bare(bundle, tmp_path, **driver | machine))


def test_an_installed_iron_names_both_sides_too(on_gpu, driver, tmp_path):
    def reason(**machine):
        found = by_name(iron(tmp_path, "device", "--json", **driver, **machine), "device")
        return found["cuda"]["description"]

    needs = "Iron needs sm_80 or later and a driver for CUDA 12.0 or later, but this machine's "
    assert reason(MOCK_SM=75) == needs + "Mock GPU is sm_75"
    assert reason(MOCK_DRIVER=11080) == needs + "NVIDIA driver is for CUDA 11.8"
    target = json.loads((on_gpu / "iron-bundle.json").read_text())["targets"][0]
    assert target["driver"] == 1000 * int(target["compiler"].split()[1].split(".")[0])
    if target["driver"] > 12000:
        assert reason(MOCK_DRIVER=12000).startswith(f"{target['compiler']} needs a driver for")


def test_iron_run_finds_a_kernel_by_contents_or_by_path(sim, tmp_path):
    def pack(step, amount):
        file = tmp_path / "sources" / f"by{step}" / "add.metal"
        flags = ["--constant", f"amount={amount}", "--device", "cpu", "--bundle", "b"]
        succeeds(iron(tmp_path, "run", file, "add", *flags))

    def launch(file, amount):
        flags = ["--constant", f"amount={amount}", *LAUNCH]
        return bare(tmp_path / "b", tmp_path, "run", file, "add", *flags)

    def result(file, amount):
        succeeds(launch(file, amount))
        return np.load(tmp_path / "x.npy").item()

    for step in (1, 10):
        write(tmp_path / f"sources/by{step}", {"add.metal": ADD, "step.h": f"#define STEP {step}"})
    with ThreadPoolExecutor() as pool:
        list(pool.map(pack, [1, 10, 10], [2, 2, 3]))
    (tmp_path / "sources").rename(tmp_path / "moved")
    assert result("moved/by1/add.metal", 2) == 2
    assert result("moved/by10/add.metal", 2) == 20
    assert result("by10/add.metal", 3) == 30
    assert "with these function constants" in refusal(launch("by1/add.metal", 3))
    assert "with these function constants" in refusal(launch("moved/by1/add.metal", 3))
    assert "does not have the kernel add of other/add.metal" in refusal(
        launch("other/add.metal", 2)
    )
    assert "twice" in refusal(launch("add.metal", 2))
    write(tmp_path, {"by1/add.metal": ADD + "// Edited."})
    assert "as that file is now" in refusal(launch("by1/add.metal", 2))
    assert "only kernels for `iron run`" in refusal(bare(tmp_path / "b", tmp_path))


def test_a_fault_in_iron_run_suggests_sim(project, driver, tmp_path):
    kernel = ["run", project / "metal/add.metal", "faulty"]
    succeeds(iron(tmp_path, *kernel, "--bundle", "b", "--arch", "sm_90"))
    done = bare(tmp_path / "b", tmp_path, *kernel, *LAUNCH, **driver)
    assert done.returncode == 1
    assert "the GPU faulted" in done.stderr
    assert "--device sim" in done.stderr
    for status, is_sticky in [(226, True), (721, True), (810, True), (911, True), (720, False)]:
        done = bare(tmp_path / "b", tmp_path, *kernel, *LAUNCH, **driver, MOCK_FAULT=status)
        assert ("the GPU faulted" in done.stderr, "a mock fault" in done.stderr) == (
            is_sticky,
            True,
        )
    assert "is for sm_90, and this kernel is for sm_80" in refusal(
        iron(tmp_path, *kernel, "--bundle", "b", "--arch", "sm_80")
    )
    edit_manifest(tmp_path / "b", lambda m: m["files"]["lib/iron"].update(digest="older"))
    assert "another build of Iron" in refusal(iron(tmp_path, *kernel, "--bundle", "b"))


def test_all_devices_make_a_grid(on_host, tmp_path):
    done = bare(on_host, tmp_path, "test", "--device", "all")
    assert done.returncode == 1
    before, grid, totals = done.stdout.split("\n\n")
    assert before.count("FAIL  mixed") == 2
    assert "PASS" not in before
    assert grid.splitlines()[:7] == [
        "cpu  sim   test",
        "pass pass  allowed  u32",
        "pass pass  drawn  u32",
        "skip skip  faults  u32",
        "pass pass  idle  u32 i32",
        "pass pass  mixed  u32",
        "FAIL FAIL  mixed  i32",
    ]
    assert totals.splitlines() == [
        "cpu: 9 passed, 1 failed, 1 skipped (it opts out of cpu)",
        "sim: 9 passed, 1 failed, 1 skipped (it opts out of sim)",
        "18 passed, 2 failed, 2 skipped",
    ]
