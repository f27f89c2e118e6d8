"""`iron tune`, its store and its file. The candidates' speeds are 16 times apart."""

import json
import os
import shutil
import signal
import subprocess

import pytest
from conftest import IRON, fixture_source, iron, make_project, records

METAL = """#include <metal_stdlib>
constant uint rounds [[function_constant(0)]];
kernel void doubled(const device float* x, device float* out, constant float& one,
                    uint i [[thread_position_in_grid]]) {
  float value = x[i];
  for (uint k = 0; k < rounds * 16; ++k) value *= one;
  out[i] = 2 * value;
}
"""
FAST = {"rounds": 1, "fault": 0, "group": 64}
SLOW = FAST | {"rounds": 16}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = make_project(tmp_path_factory.mktemp("tune") / "a b", tuning=fixture_source("tuning"))
    (folder / "doubled.metal").write_text(METAL)
    assert iron(folder, "tune", "--list", "--device", "cpu").returncode == 0
    return folder


@pytest.fixture
def project(built, monkeypatch):
    # On a busy machine, a second thread's waits would be longer than these kernels.
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    shutil.rmtree(built / "target" / "tuning", ignore_errors=True)
    (built / "iron-tuning.json").unlink(missing_ok=True)
    return built


def arguments(*extra, device="cpu", name="doubled"):
    return ["tune", "--device", device, "-f", name, "--json", "--candidates", 50, *extra]


def tune(project, *extra, device="cpu", name="doubled", **variables):
    quick = ["--policy", "min_time_ms=10", "--policy", "warmup_ms=1", "--policy", "batch_us=200"]
    command = arguments(*quick, device=device, name=name)
    if "--candidates" in extra:
        del command[6:8]
    return iron(project, *command, *extra, **variables)


def outcomes(done, key="fault"):
    return {each["config"][key]: each["outcome"] for each in records(done, "candidate")}


def winner(done):
    assert done.returncode == 0, done.stdout + done.stderr
    (tuned,) = records(done, "tuned")
    return tuned["config"]


def stored(project):
    return json.loads((project / "iron-tuning.json").read_text())["winners"]


def ids(found, cached):
    return {each["id"] for each in found if each["cached"] == cached}


def test_the_fastest_wins_and_its_gain_has_an_interval(project, device):
    done = tune(project, device=device)
    assert winner(done) == FAST
    (tuned,) = records(done, "tuned")
    assert tuned["default_config"] == SLOW
    assert tuned["verdict"] == "faster"
    assert 1 < tuned["ci_low"] <= tuned["speedup"] <= tuned["ci_high"]
    assert {each["dataset"] for each in records(done, "observation")} == {2}
    (entry,) = stored(project)
    assert (entry["device"], entry["dtype"], entry["config"]) == (device, "f32", FAST)


def test_each_kind_of_fault_costs_one_candidate(project, device):
    done = tune(project, device=device, FAULTS="0 1 2 3 4 5 6 7 8")
    assert winner(done) == FAST
    assert outcomes(done) == {
        0: "ok",
        1: "wrong",
        2: "wrong",
        3: "wrong",
        4: "fault" if device == "cuda" else "crashed",
        5: "timeout",
        6: "invalid",
        7: "crashed",
        8: "wrong",
    }
    messages = {each["config"]["fault"]: each["message"] for each in records(done, "candidate")}
    assert "fails the test 'doubled'" in messages[3]
    assert len(records(done, "candidate")) == 10

    again = tune(project, device=device, FAULTS="0 1 2 3 4 5 6 7 8")
    assert winner(again) == FAST
    assert ids(records(again, "candidate"), True) == ids(records(done, "candidate"), False)
    assert not ids(records(again, "candidate"), False)


def test_a_hopeless_candidate_is_dropped_and_the_default_can_stand(project):
    done = tune(project, ROUNDS="1 256")
    assert winner(done) == FAST
    assert outcomes(done, "rounds") == {1: "ok", 256: "slow"}
    assert records(done, "tuned")[0]["speedup"] == 1
    assert stored(project)[0]["default"] is True


def test_a_larger_space_measures_only_what_is_new(project):
    tune(project)
    found = records(tune(project, ROUNDS="8 16 1"), "candidate")
    assert ids(found, False) == {"fault=0,group=64,rounds=8"}
    assert len(ids(found, True)) == 2


def test_a_changed_kernel_or_protocol_is_measured_again(project):
    tune(project)
    assert not ids(records(tune(project, EDITED=1), "candidate"), True)
    assert not ids(records(tune(project, "--policy", "order=fixed"), "candidate"), True)


@pytest.mark.parametrize("reported", [1, 3])
def test_a_kill_loses_no_reported_candidate(project, reported):
    space = {"ROUNDS": "16 12 8 4 1"}
    command = [IRON, *map(str, arguments())]
    seen = []
    with subprocess.Popen(
        command, cwd=project, env=os.environ | space, stdout=subprocess.PIPE, text=True
    ) as run:
        for line in run.stdout:
            seen += [each for each in [json.loads(line)] if each["type"] == "candidate"]
            if len(seen) == reported:
                run.send_signal(signal.SIGKILL)
                break
    done = iron(project, *arguments(), **space)
    assert winner(done) == FAST
    found = records(done, "candidate")
    assert ids(seen, False) <= ids(found, True)
    assert len(found) == 5


def test_a_damaged_store_loses_only_the_damaged_record(project):
    space = {"ROUNDS": "16 8 4 1"}
    tune(project, **space)
    (path,) = (project / "target" / "tuning").glob("*/*.jsonl")
    lines = path.read_text().splitlines()
    damaged = json.loads(lines[1])["id"]
    lines[1] = lines[1].replace('"time_us":', '"time_us":1')
    path.write_text(f"{lines[0]}\n{lines[1]}{lines[2]}\r\n\n{lines[3]}")
    done = tune(project, **space)
    assert ids(records(done, "candidate"), False) == {damaged}
    (warning,) = records(done, "warning")
    assert f"{path.name}:2 is damaged" in warning["message"]


def test_shards_divide_the_candidates_and_one_run_concludes(project):
    space = {"ROUNDS": "16 12 8 6 4 1"}
    first = records(tune(project, "--shard", "1/2", **space), "candidate")
    second = records(tune(project, "--shard", "2/2", **space), "candidate")
    assert len(ids(first, False)) + len(ids(second, False)) == 6
    assert not (project / "iron-tuning.json").exists()
    last = tune(project, "--candidates", 0, **space)
    assert winner(last) == FAST
    assert len(ids(records(last, "candidate"), True)) == 6


def test_a_held_out_shape_is_only_confirmed(project):
    done = tune(project, "--axis", "n=1024,2048,4096", "--holdout", "shape")
    assert {each["shape"] for each in records(done, "candidate")} == {"n=1024", "n=4096"}
    tuned = records(done, "tuned")
    assert [(each["held_out"], each["config"]) for each in tuned] == [
        (False, FAST),
        (True, FAST),
        (False, FAST),
    ]
    assert [each["shape"] for each in stored(project)] == [[1024], [2048], [4096]]


def test_a_short_run_with_no_store_keeps_the_files_winner(project):
    tune(project)
    shutil.rmtree(project / "target" / "tuning")
    assert winner(tune(project, "--candidates", 0)) == FAST


def test_a_narrowed_run_leaves_other_shapes_as_they_were(project):
    tune(project, "--axis", "n=4096", ROUNDS="16")
    done = tune(project, "--axis", "n=1024")
    assert [(each["shape"], each["config"]) for each in stored(project)] == [
        ([1024], FAST),
        ([4096], SLOW),
    ]
    assert "were not compared" in records(done, "warning")[0]["message"]
    tune(project)
    assert [each["shape"] for each in stored(project)] == [[2048]]


def test_a_timeout_holds_only_until_the_limit_is_raised(project):
    assert outcomes(tune(project, "--timeout", 0.5, FAULTS="0 5"))[5] == "timeout"
    found = records(tune(project, "--timeout", 0.6, FAULTS="0 5"), "candidate")
    assert ids(found, False) == {"fault=5,group=64,rounds=1"}


def test_a_huge_space_is_sampled(project):
    done = tune(project, "--candidates", 12, HUGE=1)
    assert winner(done)["rounds"] == 1
    assert len(records(done, "candidate")) == 12
    assert records(done, "tuned")[0]["points"] == 2 * 10**9


def test_tests_benches_and_builds_use_the_winner_and_say_when_it_is_stale(project):
    def use(command, **variables):
        where = ["--emit", "cpu"] if command == "build" else ["--device", "cpu"]
        done = iron(project, command, *where, "-f", "doubled", "--json", **variables)
        assert done.returncode == 0, done.stdout
        return done, " ".join(each["message"] for each in records(done, "warning"))

    assert not records(use("test")[0], "choice")
    tune(project, GROUPS_OF="128")
    for command in ("test", "bench", "build"):
        done, warnings = use(command, GROUPS_OF="128")
        assert not warnings
        if command != "build":
            assert [each["config"] for each in records(done, "choice")] == [FAST | {"group": 128}]
        assert "stale: the kernel has changed" in use(command, GROUPS_OF="128", EDITED=1)[1]
    plan = json.loads((project / "target" / "kernels" / "doubled_f32.cpp.json").read_text())
    assert plan["group"] == [128, 1, 1]

    done, warnings = use("bench")
    assert "stale: it is no longer a candidate" in warnings
    assert not records(done, "choice")


def test_a_build_applies_what_the_setup_made_of_a_winner(project):
    def build(*flags):
        done = iron(project, "build", "--emit", "cpu", *flags)
        return done, project / "target" / "kernels" / "doubled_f32.cpp"

    wanted = build("--constant", "rounds=1", "--group-size", 96)[1].read_text()
    assert tune(project, name="derived").returncode == 0
    (found,) = stored(project)
    assert (found["derived"], found["group_size"]) == (["rounds"], [96, 1, 1])
    done, code = build()
    assert (done.returncode, done.stderr, code.read_text()) == (0, "", wanted)

    older = {key: value for key, value in found.items() if key not in ("derived", "group_size")}
    (project / "iron-tuning.json").write_text(json.dumps({"version": 1, "winners": [older]}))
    done, code = build()
    assert (done.returncode, done.stderr, code.read_text()) == (0, "", wanted)

    for winner, words in [
        (found | {"derived": ["other"]}, "not among its 'others'"),
        (found | {"group_size": [96]}, "its 'group_size' cannot be [96]"),
    ]:
        (project / "iron-tuning.json").write_text(json.dumps({"version": 1, "winners": [winner]}))
        assert words in build()[0].stderr


def test_other_winners_in_the_file_are_kept(project):
    tune(project)
    other = stored(project)[0] | {"hardware": "another machine", "config": SLOW}
    text = json.dumps({"version": 1, "winners": [other]}, indent=1).replace("\n", "\r\n")
    (project / "iron-tuning.json").write_text("\ufeff" + text)
    assert not records(iron(project, "test", "--device", "cpu", "--json"), "choice")
    tune(project)
    assert other in stored(project)
    assert len(stored(project)) == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"version": 1, "winners": [\n<<<<<<< HEAD\n', "merge conflict"),
        ('{"version": 2, "winners": []}', "has version 2"),
        ('{"version": 1, "winners": [{"kernel": 3}]}', "winner 1: its 'kernel' cannot be number"),
        ("[" * 100_000, "nested"),
    ],
    ids=["conflict", "newer", "field", "deep"],
)
def test_a_bad_tuning_file_is_named_and_left_alone(project, text, cause):
    (project / "iron-tuning.json").write_text(text)
    done = tune(project)
    assert done.returncode == 2
    assert "iron-tuning.json" in done.stderr
    assert cause in done.stderr
    assert (project / "iron-tuning.json").read_text() == text


@pytest.mark.parametrize(
    ("variables", "extra", "cause"),
    [
        ({"MISSPELT": 1}, [], "no constant named 'ruonds'; did you mean 'rounds'?"),
        ({"ROUNDS": " "}, [], "'rounds' has no values"),
        ({"NONE_VALID": 1}, [], "rule out every one of the space's 2 points"),
        ({"GROUPS_OF": "2048"}, [], "a group has 1 to 1024 threads"),
        ({"FORGETFUL": 1}, [], "add .constants(choice.constants())"),
        ({"HUGE": 1}, ["--search", "exhaustive"], "exhaustive search takes up to"),
        ({}, ["--holdout", "shape"], "has only one"),
        ({}, ["--axis", "m=1"], "no bench that was selected has an axis named 'm'"),
        ({}, ["--budget", "0"], "--budget takes more than 0"),
        ({}, ["--search", "all"], "neighbors, random, exhaustive"),
    ],
)
def test_a_bad_space_is_refused_before_anything_is_built(
    project, tmp_path, variables, extra, cause
):
    done = tune(project, *extra, IRON_CACHE_DIR=tmp_path, **variables)
    assert done.returncode == 2
    assert cause in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_bench_with_no_tuning_is_a_wrong_call(project):
    done = tune(project, name="plain")
    assert done.returncode == 2
    assert "anything to tune" in done.stderr


@pytest.mark.parametrize(
    ("variables", "cause"),
    [({"BAD_TEST": 1}, "fails the test"), ({"ROUNDS": "1", "FAULTS": "4 0"}, "with its defaults")],
)
def test_a_default_that_fails_gives_no_winner(project, variables, cause):
    done = tune(project, **variables)
    assert done.returncode == 1
    assert cause in records(done, "error")[0]["message"]
    assert not (project / "iron-tuning.json").exists()
    assert winner(tune(project)) == FAST


def test_setups_that_crash_cost_only_themselves(project):
    done = tune(project, name="l", TEST_ABORTS=1, BENCH_ABORTS=1, ROUNDS="1")
    assert "plain" in [each["name"] for each in records(done, "error")]
    assert "doubled" in [each["name"] for each in records(done, "tuned")]
    assert "unrelated" in [each["name"] for each in records(done, "warning")]
    assert done.returncode == 1


@pytest.mark.usefixtures("sim")
def test_a_metal_kernels_function_constant_is_tuned(project):
    assert winner(tune(project, name="metal")) == {"rounds": 1}
    assert stored(project)[0]["kernel"] == "doubled.metal:doubled"
    done = tune(project, name="metal", MISSPELT=1)
    assert done.returncode == 2
    assert "'rounds' (index 0), and its tuning varies 'ruonds'" in done.stderr


def test_a_person_sees_failures_and_the_gain(project):
    done = iron(project, "tune", "--device", "cpu", "-f", "doubled", "--budget", 20, FAULTS="0 1")
    assert done.returncode == 0
    for text in ("wrong", "TUNED", "rounds=1 fault=0", "the speed of the default", "3 tried"):
        assert text in done.stdout
    assert done.stdout.endswith("The winners are in iron-tuning.json.\n")
