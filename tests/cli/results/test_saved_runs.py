"""Reading saved runs, which report, diff and replay share."""

import json
import os

import pytest
from conftest import iron
from streams import DONE, HOSTILE, START, bench, every_kind, lines, save

GOOD = lines([START, bench(100), DONE])
COMMANDS = [("report", "run", "out.html"), ("diff", "good", "run"), ("replay", "run", "--dry-run")]


def report(folder, text):
    (folder / "run").write_bytes(text.encode())
    return iron(folder, "report", "run", "-", "--json")


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\n" + text.replace("\n", "\n \t\n"),
        lambda text: text.rstrip("\n"),
        lambda text: '{"type": "hologram", "name": 7}\n' + text,
        lambda text: text.replace('{"type"', '{"novel": [{}], "type"'),
        lambda text: text.replace('"1.1"', '"1.99"'),
    ],
)
def test_harmless_differences_change_nothing(tmp_path, respell):
    text = lines(every_kind())
    done = report(tmp_path, respell(text))
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == report(tmp_path, text).stdout


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(("before", "after"), [("", ""), ("\ufeff", "\r\n"), ("\n\n", "\n\n")])
def test_a_document_reads_as_its_stream_does(tmp_path, indent, before, after):
    document = {"version": 1, "start": START, "done": DONE, "benches": [bench(100)], "more": [1]}
    done = report(tmp_path, before + json.dumps(document, indent=indent) + after)
    assert (done.returncode, done.stdout) == (0, report(tmp_path, GOOD).stdout)


def test_a_torn_last_line_is_a_warning(tmp_path):
    done = report(tmp_path, lines([START, bench(100), bench(200, "other")])[:-20])
    assert done.returncode == 0
    assert done.stderr.startswith("warning: run, line 3")
    assert len(json.loads(done.stdout)["benches"]) == 1


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "is empty"),
        ("\ufeff\n \r\n", "is empty"),
        ('{"type": "hologram"}\n', "no records that this iron knows"),
        (GOOD.replace("1.1", "2.0"), "version 2.0"),
        ('{"version": 2, "benches": []}', "version 2"),
        ('{"type": "start"\n' + GOOD, "line 1"),
        (GOOD + "\n{oops\n" + GOOD, "line 5"),
        (GOOD + "[1]", "line 4"),
        (GOOD + HOSTILE, "line 4"),
        (lines([START, bench(1) | {"median_us": "fast"}]), "line 2: the field 'median_us'"),
        (lines([START, bench(1) | {"samples": -1}]), "'samples' takes whole numbers in its range"),
        ('{\n"version": 1,\n"benches": [,]\n}', "line 3"),
        (GOOD + '{"type": "bench", "x": ' + "[" * 99999 + "]" * 99999 + "}\n", "line 4"),
    ],
    ids=lambda value: ascii(value[-24:]),
)
def test_bad_input_is_refused_and_the_output_kept(tmp_path, command, text, complaint):
    (tmp_path / "good").write_text(GOOD)
    (tmp_path / "run").write_text(text)
    earlier = "<!doctype html><title>Iron report: earlier</title>"
    (tmp_path / "out.html").write_text(earlier)
    done = iron(tmp_path, *command)
    assert (done.returncode, done.stdout) == (2, "")
    assert complaint in done.stderr
    assert not set(done.stderr) & set("\x1b\x9b\u202e\x00")
    assert (tmp_path / "out.html").read_text() == earlier


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("report run.jsonl", "OUT is required"),
        ("report run.jsonl a.html b.html", "b.html"),
        ("report run.jsonl a.html --shiny", "--shiny"),
        ("report absent.jsonl a.html", "cannot read absent.jsonl"),
        ("report . a.html", "is a folder"),
        ("report a.html run.jsonl", "would replace"),
        ("report run.jsonl a.svg", "--svg KIND"),
        ("report run.jsonl a.svg --svg pie", "no 'pie' plot"),
        ("report run.jsonl a.html -f absent", "'absent'"),
        ("diff run.jsonl run.jsonl run.jsonl", "not expected"),
        ("diff run.jsonl run.jsonl --threshold -1", "--threshold"),
        ("diff run.jsonl run.jsonl --threshold nan", "--threshold"),
        ("diff run.jsonl run.jsonl -f absent", "no bench results"),
        ("diff - -", "only one"),
        ("replay run.jsonl --yes --dry-run", "excludes"),
        ("replay run.jsonl --yes", "no counterexample"),
        ("replay - --yes", "takes a file"),
    ],
)
def test_a_wrong_call_writes_nothing(tmp_path, words, complaint):
    (tmp_path / "run.jsonl").write_text(GOOD)
    done = iron(tmp_path, *words.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert complaint in done.stderr
    assert os.listdir(tmp_path) == ["run.jsonl"]
    assert (tmp_path / "run.jsonl").read_text() == GOOD


def test_an_output_that_is_a_link_or_a_pipe_stays_one(tmp_path):
    save(tmp_path / "run", [bench(1)])
    (tmp_path / "page").touch()
    (tmp_path / "link").symlink_to("page")
    assert iron(tmp_path, "report", "run", "link", "--json").returncode == 0
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        assert iron(tmp_path, "report", "run", "pipe", "--json").returncode == 0
        assert pipe.read() == (tmp_path / "page").read_text()
    assert (tmp_path / "link").is_symlink()
