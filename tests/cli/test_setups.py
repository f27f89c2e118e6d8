"""What the setups in sources/setups.cpp do."""

import subprocess
import sys

import pytest
from conftest import IRON, by_name, iron, records

MISTAKES = {
    "values": "2 of 4 elements differ; the worst is out[3]: got 9, want 4",
    "unwritten": "1 of 5 elements differ; "
    "the worst is out[4]: got nan (perhaps never written), want 0",
    "exact": "4 of 4 elements differ",
    "name": "add_f32 needs a buffer named 'x', and has no parameter for 'xs'",
    "dtype": "'x' is a tensor of f32, and its buffer holds f16",
    "kernel dtype": "add does not support T = i32: it lists f32, f16, bf16",
    "group": "the group size is 2048: the limit is 1024 threads",
    "grid": "add_f32 on 6 threads would access x[5], and that buffer has 4 elements",
    "no grid": "the launch of twice has no grid",
    "no scalar": "needs a value for the scalar 'amount'",
    "no constant": "needs a value for the constant 'tile'",
    "expects nothing": "this test expects nothing",
    "expects a stranger": "expects the buffer 'other', and no kernel has a parameter for it",
    "overlap": "writes 'out', which overlaps 'x'",
    "view": "starts at byte 2",
}


@pytest.mark.parametrize("device", ["cpu", "sim", "cuda"], indirect=True)
def test_every_builder_call_works(troubled, device):
    done = iron(troubled, "test", "-f", "good/", "--device", device, "--json")
    assert done.returncode == 0, done.stdout
    assert len(by_name(done, "test")) == 8
    assert by_name(done, "test")["good/grid from constants"]["shape"] == "2x3"
    assert [warning["message"] for warning in records(done, "warning")] == [
        "add has no scalar or constant named 'amuont'; did you mean 'amount'?",
        "no kernel has a parameter for the buffer 'extra'",
    ]


@pytest.mark.parametrize("device", ["cpu", "sim", "cuda"], indirect=True)
def test_every_mistake_fails_with_its_cause(troubled, device):
    done = iron(troubled, "test", "-f", "bad/", "--device", device, "--json")
    assert done.returncode == 1
    tests = by_name(done, "test")
    assert set(tests) == {f"bad/{name}" for name in MISTAKES}
    for name, words in MISTAKES.items():
        assert not tests[f"bad/{name}"]["passed"]
        assert words in tests[f"bad/{name}"]["message"]
    assert tests["bad/values"]["max_err"] == 5
    assert tests["bad/unwritten"]["max_err"] is None


def test_a_person_sees_each_failure_once(troubled):
    done = iron(troubled, "test", "-f", "bad/", "--device", "cpu")
    assert done.stdout.count("FAIL") == len(MISTAKES)
    assert all(done.stdout.count(MISTAKES[name]) == 1 for name in ["values", "name"])
    assert done.stdout.endswith(f"0 passed, {len(MISTAKES)} failed\n")


def test_a_bench_can_set_its_own_bytes_and_samples(troubled, device):
    [bench] = records(
        iron(troubled, "bench", "-f", "interface", "--device", device, "--json"), "bench"
    )
    assert bench["samples"] >= 700
    assert bench["iron_gbps"] / bench["gflops"] == pytest.approx(4000 / 500)


def test_a_bench_holds_its_buffers_on_the_host_at_most_once(troubled, device):
    def peak_mebibytes(name):
        measure = (
            "import os, sys; child = os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]); "
            "print(os.wait4(child, 0)[2].ru_maxrss)"
        )
        command = [sys.executable, "-c", measure, IRON, "bench", "-f", name, "--device", device]
        lines = subprocess.run(
            command, cwd=troubled, capture_output=True, text=True, check=True
        ).stdout.splitlines()
        assert lines[-2] == "1 passed, 0 failed"
        return int(lines[-1]) / 1024

    for name in ["large", "interface"]:  # A compiler would be the largest process.
        peak_mebibytes(name)
    held = peak_mebibytes("large") - peak_mebibytes("interface")
    assert held == pytest.approx(512 if device == "cpu" else 0, abs=48)
