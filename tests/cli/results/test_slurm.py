"""--slurm, against real daemons. See cluster.py and sources/shards.cpp."""

import contextlib
import json
import os
import signal
import subprocess
from xml.etree import ElementTree

import pytest
from cluster import reason_for_no_cluster, running_cluster, wait_until
from conftest import IRON, fixture_source, iron, make_project, records

ON_CPU = ["--device", "cpu", "--json"]


@pytest.fixture(scope="module")
def cluster():
    if reason := reason_for_no_cluster():
        pytest.skip(reason)
    with running_cluster() as started:
        yield started


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def in_order(found):
    return sorted(found, key=json.dumps)


def test_a_run_gives_what_it_would_have_here(divisible, cluster, tmp_path):
    here = iron(divisible, "test", *ON_CPU)
    files = ["-o", tmp_path / "all.jsonl", "--junit", tmp_path / "all.xml"]
    options = ["--sbatch=--comment=it's $HOME", "--sbatch", "-pmain", "--sbatch=--export=PATH"]
    hostile = {"SQUEUE_PARTITION": "closed", "SBATCH_WAIT": "1"}
    done = iron(
        divisible, "test", *ON_CPU, "--slurm", 6, *files, *options, **cluster.variables, **hostile
    )
    assert done.returncode == here.returncode == 1
    for kind in ("start", "device", "test", "counterexample", "done"):
        assert in_order(records(done, kind)) == in_order(records(here, kind))
    assert "a word from the test" in done.stderr
    assert "warning" not in done.stderr
    assert (tmp_path / "all.jsonl").read_text() == done.stdout
    assert ElementTree.parse(tmp_path / "all.xml").getroot().get("tests") == "5"
    assert cluster.run("squeue", "--states=all", "--format=%k").stdout.count("it's $HOME") == 6
    assert list((divisible / "target" / "slurm").iterdir()) == []


def test_a_filter_stays_text(divisible, cluster):
    name = 'd \'"$(touch expanded)" %j \\'
    flags = ["--device", "cpu", "--exact", "-f", name, "--slurm", 1]
    done = iron(divisible, "test", *flags, **cluster.variables)
    assert done.returncode == 0, done.stderr
    assert f"PASS  {name}" in done.stdout
    assert done.stdout.endswith("1 passed, 0 failed\n")


def test_a_wrong_call_is_reported_once_and_not_tried_again(divisible, cluster):
    done = iron(divisible, "test", *ON_CPU, "-f", ":", "--slurm", 2, **cluster.variables)
    assert done.returncode == 2
    assert [each["message"] for each in records(done)] == ["no test has ':' in its name"]
    assert done.stderr.count("Submitted") == 1


@contextlib.contextmanager
def held_at_gate(project, cluster, folder, *flags, **variables):
    """Start the benches, and yield once one shard has shown `a` and is halfway through a sweep."""
    gate, waiting = project / "gate", project / "waiting"
    gate.touch()
    waiting.write_text("")
    saved = folder / "all.jsonl"
    command = [IRON, "bench", *ON_CPU, "--dtypes", "f32", "--slurm", "2", "-o", saved, *flags]
    with (folder / "errors").open("w") as errors:
        environment = os.environ | cluster.variables | variables
        process = subprocess.Popen(
            command, cwd=project, env=environment, stdout=subprocess.DEVNULL, stderr=errors
        )
    try:
        job = wait_until(lambda: waiting.read_text().strip(), (folder / "errors").read_text)
        wait_until(lambda: saved.exists() and saved.read_text().count('"type":"bench"') == 2)
        yield process, job
    finally:
        gate.unlink(missing_ok=True)
        process.kill()
        process.wait()


def test_a_lost_shard_is_resubmitted_and_nothing_counts_twice(divisible, cluster, tmp_path):
    with held_at_gate(divisible, cluster, tmp_path) as (process, job):
        cluster.run("scancel", "--signal=KILL", "--batch", job)
        wait_until(lambda: not cluster.jobs(f"--jobs={job}"))
        (divisible / "gate").unlink()
        assert process.wait(120) == 0
    assert "shard 1 of 2 was lost" in (tmp_path / "errors").read_text()
    stream = [json.loads(line) for line in (tmp_path / "all.jsonl").read_text().splitlines()]
    results, run = [], None
    for each in stream:
        run = each.get("run_id", run)
        if each["type"] in ("bench", "comparison"):
            results.append((each["type"], each["name"], run))
    assert sorted(name for kind, name, _ in results if kind == "bench") == [
        "a",
        "b",
        "c sweep",
        "c sweep",
    ]
    runs = {name: {run for _, own, run in results if own == name} for name in ("a", "c sweep")}
    assert len(runs["c sweep"]) == 1
    assert runs["c sweep"] != runs["a"]
    assert [each["bench_passed"] for each in stream if each["type"] == "done"] == [4]


def test_ctrl_c_cancels_the_jobs(divisible, cluster, tmp_path):
    with held_at_gate(divisible, cluster, tmp_path, SCANCEL_STATE="PENDING") as (process, job):
        process.send_signal(signal.SIGINT)
        assert process.wait(120) == -signal.SIGINT
        wait_until(lambda: not cluster.jobs())
        assert "CANCELLED" in cluster.jobs("--states=all", f"--jobs={job}")
    assert list((divisible / "target" / "slurm").iterdir()) == []


def test_tuning_explores_in_shards_and_concludes_on_one_node(cluster, tmp_path):
    project = make_project(tmp_path, tuning=fixture_source("tuning"))
    space = {"ROUNDS": "16 14 12 10 1", "FAULTS": "0 1", "OMP_NUM_THREADS": 1}
    flags = ["-f", "doubled", "--candidates", 50, "--slurm", 2]
    done = iron(project, "tune", *ON_CPU, *flags, **cluster.variables, **space)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Submitted") == 2
    candidates = [
        (each["config"]["rounds"], each["outcome"] == "wrong")
        for each in records(done, "candidate")
    ]
    assert sorted(candidates) == sorted([(1, True), *((n, False) for n in (1, 10, 12, 14, 16))])
    (tuned,) = records(done, "tuned")
    assert tuned["config"] == {"rounds": 1, "fault": 0, "group": 64}
    assert tuned["tried"] == 6
    assert (project / "iron-tuning.json").samefile(tuned["path"])
    assert len(records(done, "start")) == len(records(done, "done")) == 1


@pytest.fixture
def scripted(tmp_path, cluster):
    """Runs `iron test --slurm` with a script for its runner."""
    project = make_project(tmp_path)

    def run(text, *flags, count=1, **variables):
        variables = (
            cluster.variables | {"IRON_RUNNER": script(project / "runner", text)} | variables
        )
        return iron(project, "test", "--slurm", count, *flags, **variables)

    return run


def test_a_shard_is_given_up_after_three_attempts(scripted):
    done = scripted("echo no such library >&2; exit 127")
    assert done.returncode == 2
    assert done.stderr.count("Submitted") == done.stderr.count("no such library") == 3
    assert "shard 1 of 1 was lost 3 times" in done.stderr
    assert "ended as FAILED. Its runner never started" in done.stderr


def test_the_jobs_folder_is_under_iron_target_dir(scripted, tmp_path):
    done = scripted('echo "started as $0" >&2', IRON_TARGET_DIR=tmp_path / "elsewhere")
    (own,) = (tmp_path / "elsewhere").iterdir()
    assert f"started as {own}/slurm/" in done.stderr
    assert not (tmp_path / "target").exists()


def test_unlike_nodes_are_pointed_out_and_unlike_selections_refused(scripted):
    def stream(selection):
        lines = [
            f'"type":"start","runner_version":"1.4","selection":"{selection}"',
            '"type":"device","name":"cpu","description":"model $SLURM_ARRAY_TASK_ID"',
            '"type":"environment","device":"cpu","cores":$SLURM_ARRAY_TASK_ID',
            '"type":"test","name":"$SLURM_ARRAY_TASK_ID","device":"cpu","passed":true',
            '"type":"done"',
        ]
        return "cat <<END\n" + "".join(f"{{{line}}}\n" for line in lines) + "END"

    done = scripted(stream("same"), count=2)
    assert (done.returncode, "unlike machines" in done.stderr) == (0, True)
    for index in (1, 2):
        assert f"cpu: model {index}\n  PASS  {index}\n" in done.stdout
    refused = scripted(stream("$SLURM_ARRAY_TASK_ID"), count=2)
    assert (refused.returncode, "give --device" in refused.stderr) == (2, True)


def test_more_shards_than_an_array_holds_are_submitted_in_several(cluster, tmp_path):
    project = make_project(tmp_path)
    variables = os.environ | cluster.variables | {"IRON_RUNNER": str(script(project / "r", ""))}
    command = [IRON, "test", "--slurm", "1002", "--sbatch=-pclosed"]
    with subprocess.Popen(
        command, cwd=project, env=variables, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            notes = [process.stderr.readline() for _ in range(2)]
            assert [note.split(" as ")[0] for note in notes] == [
                "Submitted 1000 shards",
                "Submitted 2 shards",
            ]
            assert len(cluster.jobs("--partition=closed")) == 1002
            requests = [path.read_text() for path in project.glob("target/slurm/*/*.request")]
            assert len(set(requests)) == 1002
        finally:
            process.send_signal(signal.SIGINT)
    assert cluster.jobs("--partition=closed") == []


def test_a_refused_submission_gives_slurm_s_reason(scripted):
    done = scripted("", "--sbatch=--partition=absent")
    assert done.returncode == 2
    assert "sbatch did not submit the jobs" in done.stderr
    assert "invalid partition specified: absent" in done.stderr


def test_an_unreachable_controller_is_an_error(scripted, cluster):
    done = scripted("", SLURM_CONF=cluster.configure("silent.conf", "MessageTimeout=1\n"))
    assert done.returncode == 2
    assert "Unable to contact slurm controller" in done.stderr


def test_a_silent_squeue_is_borne_for_a_while_and_then_the_jobs_are_cancelled(
    scripted, cluster, tmp_path
):
    (tmp_path / "bin").mkdir()
    script(tmp_path / "bin" / "squeue", "echo no answer; exit 1")
    done = scripted("", "--sbatch=-pclosed", PATH=f"{tmp_path}/bin:{os.environ['PATH']}")
    assert done.returncode == 2
    assert "squeue failed 10 times in a row: no answer" in done.stderr
    assert cluster.jobs("--partition=closed") == []


def test_without_slurm_nothing_is_built(tmp_path):
    done = iron(make_project(tmp_path), "test", "--slurm", 2, PATH=tmp_path)
    assert done.returncode == 2
    assert "--slurm needs Slurm's sbatch" in done.stderr
    assert not (tmp_path / "target").exists()


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--slurm 0", "from 1 to"),
        ("--slurm 2 --shard 1/2", "excludes"),
        ("--slurm 2 --list", "excludes"),
        ("--sbatch=--gres=gpu:1", "requires --slurm"),
        ("--slurm 2 --sbatch gpu", "takes one option"),
        ("--slurm 2 --sbatch=--array=1-3", "cannot take --array"),
        ("--slurm 2 --sbatch=-Mother", "SLURM_CLUSTERS"),
    ],
)
def test_wrong_calls(tmp_path, flags, complaint):
    done = iron(tmp_path, "test", *flags.split())
    assert done.returncode == 2
    assert complaint in done.stderr
