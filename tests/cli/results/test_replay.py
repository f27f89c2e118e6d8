"""`iron replay` runs a command from a file, and so only when told and as shown."""

import json
import subprocess
import sys
import time

import pytest
from conftest import iron
from streams import HOSTILE, START, record, save


@pytest.fixture
def replay(tmp_path):
    def run(program, *flags, words=(), **fields):
        command = {"command": sys.executable, "arguments": ["-c", program, *words]}
        failure = record("counterexample", timeout_seconds=60) | command | fields
        return iron(tmp_path, "replay", save(tmp_path / "failure.jsonl", [START, failure]), *flags)

    return run


def is_running(process_id):
    state = subprocess.run(["ps", "-o", "stat=", "-p", process_id], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


def test_only_yes_runs_the_command(replay, tmp_path):
    program = 'open("ran", "w")'
    shown = replay(program, "--dry-run", words=["two words"])
    assert shown.returncode == 0
    assert f"command:    {sys.executable}\n" in shown.stdout
    assert f"arguments:  -c '{program}' 'two words'\n" in shown.stdout
    assert "timeout:    60 s\n" in shown.stdout
    refused = replay(program)
    assert (refused.returncode, "--yes" in refused.stderr) == (2, True)
    assert not (tmp_path / "ran").exists()
    assert replay(program, "--yes").returncode == 0
    assert (tmp_path / "ran").exists()


def test_no_shell_sees_the_words(replay, tmp_path):
    words = ["$(touch made)", "; touch made", "*", "", "> made"]
    done = replay("import json, sys; print(json.dumps(sys.argv[1:]))", "--yes", words=words)
    assert json.loads(done.stdout.splitlines()[-1]) == words
    done = replay("", "--yes", command="touch made", arguments=[])
    assert (done.returncode, "cannot run touch made" in done.stderr) == (2, True)
    assert not (tmp_path / "made").exists()


def test_a_failure_that_comes_back_exits_1(replay, tmp_path):
    (tmp_path / "inner").mkdir()
    done = replay("import os; print(os.getcwd()); exit(3)", "--yes", directory="inner")
    assert done.returncode == 1
    assert done.stdout.endswith("/inner\n")
    assert "exited with status 3" in done.stderr


@pytest.mark.parametrize(("ending", "status"), [("time.sleep(60)", 1), ("pass", 0)])
def test_no_child_outlives_the_replay(replay, ending, status):
    child = "subprocess.Popen(['sleep', '60'])"
    program = f"import subprocess, time; print({child}.pid, flush=True); {ending}"
    done = replay(program, "--yes", timeout_seconds=2 if status else 60)
    assert (done.returncode, "timed out" in done.stderr) == (status, bool(status))
    deadline = time.monotonic() + 10
    while is_running(done.stdout.splitlines()[-1]):
        assert time.monotonic() < deadline


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"command": ""}, "no command"),
        ({"timeout_seconds": 0}, "time limit"),
        ({"timeout_seconds": 1e300}, "time limit"),
        ({"arguments": ["a\0b"]}, "NUL"),
        ({"arguments": "a b"}, "line 2"),
        ({"directory": "absent"}, "not a folder"),
    ],
)
def test_a_record_that_cannot_be_run_is_refused(replay, fields, complaint):
    done = replay("pass", "--yes", **fields)
    assert (done.returncode, complaint in done.stderr) == (2, True)


def test_a_dry_run_cannot_be_made_to_hide_its_command(replay):
    word = HOSTILE.replace("\0", "")
    done = replay("pass", "--dry-run", words=[word], name=word, message=word, directory=word)
    assert not set(done.stdout) & set("\x1b\x9b\u202e")
    assert all(line.split()[0].endswith(":") for line in done.stdout.splitlines())
