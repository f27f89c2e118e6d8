"""Tests that draw their inputs, and the replay files of failures. See sources/properties.cpp."""

import json
import subprocess

import pytest
from conftest import fixture_source, iron, make_project, records


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    source = fixture_source("properties")
    return make_project(tmp_path_factory.mktemp("properties"), "[test]\ncases = 12\n", a=source)


def run(project, name, *flags, device="cpu"):
    return iron(project, "test", "-f", name, "--device", device, "--json", *flags)


def replayed(example):
    command = [example["command"], *example["arguments"], "--json"]
    return subprocess.run(
        command, cwd=example["directory"], capture_output=True, text=True, check=False
    )


def test_a_property_that_holds_runs_as_many_cases_as_asked(project, device):
    done = run(project, "holds", device=device)
    assert done.returncode == 0, done.stdout + done.stderr
    assert [corpus["passed"] for corpus in records(done, "corpus")] == [12, 3]
    assert [test["shape"] for test in records(done, "test")] == ["drawn", "drawn"]


def test_a_failure_shrinks_to_the_least_size_and_replays(project, device):
    done = run(project, "size", device=device)
    assert done.returncode == 1
    [example] = records(done, "counterexample")
    assert example["minimal_input"] == "n=37, x is all 0"
    assert example["shrink_path"][0] == "n=3000"
    assert example["shrink_path"][-1] == "n=37, x keeps 0"
    assert (example["expected"], example["actual"]) == ("out[36] = 0", "out[36] = nan")

    again = replayed(example)
    assert again.returncode == 1
    assert records(again, "test") == records(done, "test")
    assert records(again, "corpus")[0]["total"] == 1
    [same] = records(again, "counterexample")
    assert same["minimal_fingerprint"] == example["minimal_fingerprint"] != example["fingerprint"]


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_a_failure_shrinks_to_the_value_that_causes_it(project, seed):
    [example] = records(run(project, "value", "--seed", seed), "counterexample")
    assert example["minimal_input"] == "n=1, x is [10]"


def test_shrinking_keeps_the_kind_of_failure(project):
    [example] = records(run(project, "kind"), "counterexample")
    assert example["minimal_input"].startswith("n=100,")
    assert "elements differ" in example["message"]


def test_a_crash_leaves_the_case_that_caused_it(project):
    [example] = records(run(project, "crash"), "counterexample")
    assert example["outcome"] == "aborted"
    assert "crashed" in records(replayed(example), "test")[0]["message"]


def test_a_person_sees_the_case_its_path_and_a_replay_file(project):
    shown = iron(project, "test", "-f", "size", "--device", "cpu").stdout
    assert "for n=37, x is all 0\n        shrunk: n=3000 -> " in shown
    path = shown.split("again: iron replay ")[1].split(" --yes")[0]
    start, example = map(json.loads, (project / path).read_text().splitlines())
    assert (start["type"], example["type"], example["name"]) == ("start", "counterexample", "size")


def test_the_seed_chooses_random_buffers_and_goes_into_the_replay(project):
    found = [records(run(project, "plain", "--seed", s), "counterexample")[0] for s in (0, 5, 5)]
    assert found[0]["expected"] != found[1]["expected"] == found[2]["expected"]
    assert records(replayed(found[1]), "counterexample")[0]["expected"] == found[1]["expected"]


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["empty range"], 1, "the size 'n' is drawn from 5 to 4"),
        (["size", "--case", "m=3"], 1, "--case sets 'm', which the test does not draw"),
        (["plain", "--case", "n=3"], 1, "this one draws none"),
        (["size", "--case", "n"], 2, "--case takes words of the form NAME=N"),
        (["siz", "--exact"], 2, "no test has 'siz' as its name"),
        (["size", "--dtypes", "f16"], 2, "no test that was selected is for f16"),
    ],
)
def test_mistakes_are_named(project, arguments, status, words):
    done = run(project, *arguments)
    assert done.returncode == status
    assert words in done.stdout
