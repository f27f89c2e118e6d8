"""What is tested, tuned and built is the same winner. See sources/winners.cpp."""

import json
import shutil

import pytest
from conftest import fixture_source, iron, make_project, records, succeeds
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


@pytest.fixture
def project(built, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    shutil.rmtree(built / "target" / "tuning", ignore_errors=True)
    (built / "iron-tuning.json").unlink(missing_ok=True)
    return built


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
    ("mode", "judge"), [("", "test"), ("by device", "test"), ("bench only", "bench")]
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
    untuned = shipped(project)[0]
    save(project, RACY | here)
    code, said = shipped(project, mode=mode)
    assert code == untuned
    assert words in said


def test_a_winner_is_built_as_its_setup_now_launches_it(project, here):
    as_tuned, reworked = code_for(project, 0, 200, 64), code_for(project, 0, 300, 32)
    save(project, RACY | here | {"config": {"racy": 0, "effort": 1}})
    assert shipped(project, mode="reworked")[0] == reworked != as_tuned
    assert shipped(project, mode="needs a gpu")[0] == as_tuned


def test_a_setup_sees_the_architecture_of_a_gpu_and_of_its_stand_in(project, tmp_path):
    bundled = iron(
        project, "build", "--bundle", tmp_path / "b", "--arch", "sm_100", MODE="says where"
    )
    if "NVRTC was not found" in bundled.stderr:
        pytest.skip("NVRTC is not installed")
    assert "on sm_100" in bundled.stderr
    gpu = {"LD_LIBRARY_PATH": build_mock_driver(tmp_path), "MOCK_SM": 120, "MODE": "says where"}
    assert "on sm_120" in iron(project, "test", "--device", "cuda", **gpu).stdout
    older = iron(project, "test", "--device", "cuda", IRON_CUDA_ARCH="sm_80", **gpu)
    assert "on sm_80" in older.stdout
