"""What is tested, tuned and built is the same winner. See sources/winners.cpp and
tuned_pairs.cpp.
"""

import json
import shutil

import pytest
from conftest import PREFIX, fixture_source, iron, make_project, records, succeeds
from mock_driver import build_mock_driver

GPU = {"device": "cuda", "hardware": "Some GPU, sm_90, 7 multiprocessors"}
RACY = {
    "kernel": "spread",
    "bench": "spread",
    "dtype": "f32",
    "shape": [8192],
    "config": {"racy": 1, "effort": 1},
    "others": {"rounds": 200},
    "derived": ["rounds"],
    "group_size": [64, 1, 1],
    "fingerprint": "",
}


@pytest.fixture(scope="module")
def built(tmp_path_factory, sim):
    return make_project(tmp_path_factory.mktemp("winners"), winners=fixture_source("winners"))


@pytest.fixture(scope="module")
def built_pairs(tmp_path_factory, sim):
    return make_project(tmp_path_factory.mktemp("pairs"), pairs=fixture_source("tuned_pairs"))


def untuned(project, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    shutil.rmtree(project / "target" / "tuning", ignore_errors=True)
    (project / "iron-tuning.json").unlink(missing_ok=True)
    return project


@pytest.fixture
def project(built, monkeypatch):
    return untuned(built, monkeypatch)


@pytest.fixture
def pairs(built_pairs, monkeypatch):
    return untuned(built_pairs, monkeypatch)


@pytest.fixture
def here(project):
    cpu = records(iron(project, "device", "--json"), "device")[0]
    return {"device": "cpu", "hardware": cpu["description"]}


def save(project, *winners):
    (project / "iron-tuning.json").write_text(json.dumps({"version": 1, "winners": winners}))


def warnings(done):
    return " ".join(each["message"] for each in records(done, "warning"))


def shipped(project, *flags, mode=""):
    done = succeeds(iron(project, "build", "--emit", "cpu", "--json", *flags, MODE=mode))
    return (project / "target" / "kernels" / "spread_f32.cpp").read_text(), warnings(done)


def code_for(project, racy, rounds, group):
    """Return what is built with no tuning file."""
    flags = ["--constant", f"racy={racy}", "--constant", f"rounds={rounds}", "--group-size", group]
    return shipped(project, *flags)[0]


@pytest.mark.parametrize(
    ("mode", "judge"),
    [("", "test"), ("by device", "test"), ("bench only", "bench"), ("large", "bench")],
)
def test_a_candidate_with_a_finding_cannot_win(project, mode, judge):
    done = iron(project, "tune", "--device", "cpu", "--candidates", 9, "--json", MODE=mode)
    assert records(succeeds(done), "tuned")[0]["config"]["racy"] == 0
    (barred,) = [each for each in records(done, "candidate") if each["outcome"] == "wrong"]
    assert f"fails the {judge} 'spread' on sim" in barred["message"]
    assert "winners.cpp:" in barred["message"]


@pytest.mark.parametrize("mode", ["", "by device"])
def test_sim_checks_a_winner_for_another_device_and_shape(project, mode):
    save(project, RACY | GPU)
    done = iron(project, "test", "--device", "sim", "--json", MODE=mode)
    assert done.returncode == 1
    assert "data-race" in {each["kind"] for each in records(done, "finding")}
    assert [GPU["hardware"] in each["message"] for each in records(done, "test")] == [True, True]
    succeeds(iron(project, "test", "--device", "sim", MODE="withdrawn"))


def test_a_device_runs_its_winner_for_a_larger_shape_also_from_a_bundle(project, here, tmp_path):
    save(project, RACY | here)
    succeeds(iron(project, "build", "--bundle", tmp_path / "b", "--device", "cpu,sim"))
    for program in ({}, {"program": (tmp_path / "b" / "iron",)}):
        done = iron(project, "test", "--device", "cpu,sim", "--json", **program)
        assert [each["config"]["racy"] for each in records(done, "choice")] == [1] * 4
        assert [each["passed"] for each in records(done, "test")] == [True, True, False, False]


@pytest.mark.parametrize("command", ["test", "bench"])
def test_a_winner_for_other_hardware_is_named(project, here, command):
    def said():
        return warnings(succeeds(iron(project, command, "--device", "cpu", "--json")))

    save(project, RACY | GPU)
    assert f"is for other hardware ({GPU['hardware']}), so cpu gets the defaults" in said()
    save(project, RACY | GPU, RACY | here)
    assert "other hardware" not in said()


@pytest.mark.parametrize("mode", ["withdrawn", "constrained", "no axis"])
def test_a_winner_that_is_no_candidate_is_not_built(project, here, mode):
    default = code_for(project, 0, 200, 256 if mode == "no axis" else 64)
    save(project, RACY | here)
    code, said = shipped(project, mode=mode)
    assert code == default
    assert "it is no longer a candidate" in said


@pytest.mark.parametrize(
    ("mode", "words"), [("untuned", "no test or bench asks for it"), ("refused", "its setup fails")]
)
def test_a_winner_that_no_setup_takes_is_not_built(project, here, mode, words):
    before = shipped(project, mode=mode)[0]
    save(project, RACY | here)
    code, said = shipped(project, mode=mode)
    assert code == before
    assert words in said


def test_a_winner_is_built_as_its_setup_now_launches_it(project, here):
    as_tuned, reworked = code_for(project, 0, 200, 64), code_for(project, 0, 300, 32)
    save(project, RACY | here | {"config": {"racy": 0, "effort": 1}})
    assert shipped(project, mode="reworked")[0] == reworked != as_tuned
    assert shipped(project, mode="needs a gpu")[0] == as_tuned


def tune_pairs(pairs, bench, mode=""):
    flags = ["-f", bench, "--dtypes", "f32", "--device", "cpu", "--candidates", 3]
    return succeeds(iron(pairs, "tune", *flags, "--json", MODE=mode))


def test_sim_checks_the_first_and_last_groups_of_a_large_bench_on_true_inputs(pairs):
    done = tune_pairs(pairs, "scatter")
    assert records(done, "tuned")[0]["config"] == {"fault": 0}
    last = {each["config"]["fault"]: each["message"] for each in records(done, "candidate")}
    assert "data-race" in last[1]
    assert "of group 0" in last[1]
    assert "of group 2047" in last[2]
    assert "could not check" not in warnings(done)


@pytest.mark.parametrize(
    ("mode", "why"), [("too wide", "shared memory"), ("too slow", "timed out")]
)
def test_tuning_names_a_winner_that_sim_could_not_check(pairs, mode, why):
    said = warnings(tune_pairs(pairs, "demanding", mode))
    assert why in said.partition("sim could not check the winner, group=32: ")[2]


def built_code(pairs, kernel, *flags, mode=""):
    flags = ["-f", kernel, "--dtypes", "f32", "--emit", "cpu", "--json", *flags]
    done = succeeds(iron(pairs, "build", *flags, MODE=mode))
    return (pairs / "target" / "kernels" / f"{kernel}_f32.cpp").read_text(), warnings(done)


def pair_with(pairs, flip, group):
    """Return the code of both kernels, with every value given."""
    return (
        built_code(pairs, "pack", f"--constant=flip={flip}", f"--group-size={group[0]}")[0],
        built_code(pairs, "unpack", f"--constant=unflip={flip}", f"--group-size={group[1]}")[0],
    )


def built_pair(pairs, mode=""):
    return tuple(built_code(pairs, kernel, mode=mode)[0] for kernel in ("pack", "unpack"))


def test_a_second_launch_is_built_for_the_same_winner_even_if_its_setup_exits(pairs):
    tuned, default = pair_with(pairs, 77, (32, 128)), pair_with(pairs, 3, (256, 256))
    assert records(tune_pairs(pairs, "pair"), "tuned")[0]["config"] == {"flip": 77}
    for mode in ("", "exits after", "exits before"):
        assert built_pair(pairs, mode) == tuned
    assert "exited with status 1" in built_code(pairs, "pack", mode="exits before")[1]
    assert built_pair(pairs, "one flip") == default
    assert built_code(pairs, "pack", mode="one flip, exits after")[0] == default[0]


@pytest.mark.parametrize("mode", ["", "rival aborts", "rival exits"])
def test_kernels_with_no_winner_are_built_with_the_tuning_s_defaults(pairs, mode):
    assert built_pair(pairs, mode) == pair_with(pairs, 3, (256, 64))
    given = ["--constant=factor=2", "--constant=offset=3", "--group-size=64"]
    assert built_code(pairs, "multiply", mode=mode) == built_code(pairs, "multiply", *given)


@pytest.mark.parametrize("kind", ["msl", "cuda"])
def test_code_for_an_absent_gpu_has_the_defaults_too(pairs, kind):
    def shown(*flags):
        return succeeds(iron(pairs, "inspect", "unpack", "--emit", kind, *flags)).stdout

    assert shown() == shown("--constant=unflip=3") != shown("--constant=unflip=0")


def test_a_setup_that_hangs_does_not_stop_a_build(pairs):
    assert built_code(pairs, "unpack", mode="rival hangs") == built_code(pairs, "unpack")


def test_a_constant_that_fits_one_problem_is_no_default(pairs):
    general = built_code(pairs, "clear", "--constant=rounds=0", "--group-size=256")
    assert built_code(pairs, "clear") == general


def test_a_kernel_that_two_tunings_disagree_on_is_not_built(pairs):
    def build(*flags):
        return iron(pairs, "build", "-f", "pack", "--emit", "cpu", *flags, MODE="two dtypes")

    done = build()
    assert done.returncode == 2
    assert "choose with --constant unflip=VALUE" in done.stdout + done.stderr
    succeeds(build("--constant=flip=3", "--constant=unflip=3"))
    succeeds(build("--dtypes", "f32"))


def test_a_project_with_no_tuning_has_no_setup_called(tmp_path):
    source = """#include <iron/iron.h>
#include <fstream>
using namespace iron;
IRON_KERNEL(one, Tensor<T> out) { store(out[program_id<0>()], 1); }
IRON_BENCH("one", f32) {
  std::ofstream(std::getenv("MARK"));
  return BenchSetup(one::kernel_ir_for(dt));
}
"""
    project, mark = make_project(tmp_path, one=source), tmp_path / "called"
    succeeds(iron(project, "build", "--emit", "cpu", MARK=mark))
    assert not mark.exists()
    iron(project, "bench", "--device", "cpu", MARK=mark)
    assert mark.exists()


def test_a_setup_sees_the_architecture_of_a_gpu_and_of_its_stand_in(project, tmp_path):
    bundled = iron(
        project, "build", "--bundle", tmp_path / "b", "--arch", "sm_100", MODE="says where"
    )
    if "NVRTC was not found" in bundled.stderr:
        pytest.skip("NVRTC is not installed")
    assert "on sm_100" in bundled.stderr
    gpu = {
        "LD_LIBRARY_PATH": build_mock_driver(PREFIX, tmp_path),
        "MOCK_SM": 120,
        "MODE": "says where",
    }
    assert "on sm_120" in iron(project, "test", "--device", "cuda", **gpu).stdout
    older = iron(project, "test", "--device", "cuda", IRON_CUDA_ARCH="sm_80", **gpu)
    assert "on sm_80" in older.stdout
