"""A full disk, a kill, damage and a second run lose nothing, and give no wrong result."""

import os
import random
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import IRON, METAL, iron, make_project, records, refusal, succeeds, write
from streams import every_kind, lines, save

FILL = """#include <iron/iron.h>
using namespace iron;
IRON_KERNEL(fill, Tensor<T> out) { store(out[program_id<0>()], VALUE); }
IRON_TEST("fill", f32) {
  return TestSetup(fill::kernel_ir_for(dt))
      .expected(TestBuffer::from_values("out", {1, 1}, dt)).grid_1d(2, 2);
}
IRON_BENCH("fill", f32) {
  const Kernel kernel = fill::kernel_ir_for(dt);
  const std::size_t group = Tuning(kernel, {64}).vary_group({32, 64}).choose()["group"];
  return BenchSetup(kernel).buffer(BenchBuffer::zeros("out", 64, dt).output()).grid_1d(64, group);
}
"""
TEST = ["test", "--device", "cpu", "--json"]
COPY = ["run", METAL, "copy_bytes", "--groups", 1, "--group-size", 1, "--buffer", "0=u8:7"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return make_project(tmp_path_factory.mktemp("faults"), '[bench]\npreset = "quick"\n')


@pytest.fixture
def project(built):
    """A project that is built, and whose test passes."""
    assert passes(filling(built, 1))
    return built


def filling(project, value):
    return write(project, {"src/fill.cpp": FILL.replace("VALUE", str(value))})


def passes(project):
    done = iron(project, *TEST)
    (test,) = records(done, "test")
    return test["passed"]


def without_room(folder, *arguments, room=0, **variables):
    """Run as on a full disk: no file can grow past this many bytes."""
    limit = ["sh", "-c", f'trap "" XFSZ; ulimit -f {room // 512}; exec "$@"', "-"]
    return iron(folder, *arguments, program=[*limit, IRON], **variables)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize(
    "arguments", [["report", "run.jsonl", "out.json"], ["merge", "run.jsonl", "-o", "out.json"]]
)
def test_a_full_disk_leaves_an_earlier_output_and_no_litter(tmp_path, arguments):
    succeeds(iron(write(tmp_path, {"run.jsonl": lines(every_kind())}), *arguments))
    (tmp_path / "out.json").write_text((tmp_path / "out.json").read_text() + "earlier")
    before = contents(tmp_path)
    assert "cannot write out.json" in refusal(without_room(tmp_path, *arguments, room=512))
    assert contents(tmp_path) == before


def test_a_full_disk_leaves_an_earlier_array(tmp_path, sim):
    flags = ["--buffer", "1=zeros:u8:100000", "--save", "1=out.npy"]
    succeeds(iron(tmp_path, *COPY, *flags))
    np.save(tmp_path / "out.npy", [1, 2])
    assert "out.npy" in refusal(without_room(tmp_path, *COPY, *flags, room=50_000))
    assert np.load(tmp_path / "out.npy").tolist() == [1, 2]


def test_output_that_cannot_be_written_is_a_failure(tmp_path):
    with open("/dev/full", "w") as full:
        command = [IRON, "report", save(tmp_path / "run.jsonl", every_kind()), "-"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 2
    assert "No space left" in done.stderr


@pytest.mark.parametrize("room", [0, 8192])
def test_a_build_on_a_full_disk_fails_and_the_next_is_right(project, room):
    assert records(without_room(filling(project, 2), *TEST, room=room), "test") == []
    assert not passes(project)


def test_tuning_on_a_full_disk_keeps_the_winners(project):
    tune = ["tune", "--device", "cpu", "--budget", 2]
    succeeds(iron(project, *tune))
    before = contents(project)
    shutil.rmtree(project / "target/tuning")
    assert without_room(project, *tune).returncode != 0
    assert contents(project) == before


def test_a_kill_at_any_moment_never_leaves_an_old_kernel_in_use(project):
    delays = random.Random(0)
    for turn in range(4):
        value = 2 - turn % 2
        command = [IRON, *TEST]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        running = subprocess.Popen(
            command, cwd=filling(project, value), start_new_session=True, **quiet
        )
        time.sleep(delays.uniform(0, 1.2))
        os.killpg(running.pid, signal.SIGKILL)
        running.wait()
        assert passes(project) == (value == 1)


def test_a_killed_run_leaves_a_stream_that_opens(project):
    stream = project / "killed.jsonl"
    command = [IRON, "bench", "--device", "cpu", "--policy", "bench_iters=99999999", "-o", stream]
    running = subprocess.Popen(command, cwd=project, stdout=subprocess.DEVNULL)
    while running.poll() is None and not (stream.exists() and "environment" in stream.read_text()):
        time.sleep(0.01)
    running.kill()
    assert running.wait() == -signal.SIGKILL
    assert "did not finish" in succeeds(iron(project, "report", stream, "-")).stdout


@pytest.mark.parametrize("pattern", ["cache/*", "runner/**/*.o", "runner/**/__iron_runner"])
def test_damage_under_target_is_repaired(project, pattern):
    files = list((project / "target").glob(pattern))
    assert files
    for path in files:
        os.truncate(path, path.stat().st_size // 2)
    assert passes(project)


def test_runs_in_one_project_each_finish_and_save_whole_results(project):
    filling(project, "2 - 1")
    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(lambda _: iron(project, *TEST, "-o", "both.jsonl"), range(3)))
    assert [len(records(succeeds(done), "test")) for done in runs] == [1, 1, 1]
    assert (project / "both.jsonl").read_text() in [done.stdout for done in runs]
