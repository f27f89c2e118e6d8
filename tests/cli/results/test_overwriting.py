"""No command replaces a file of another kind than it writes, or one of its own inputs."""

import json
import subprocess

import numpy as np
import pytest
from conftest import IRON, METAL, REPOSITORY, iron, make_project, refusal, succeeds, write
from streams import DONE, START, record, save

RELEASED = REPOSITORY / "tests/released/1.0"
COPY = f"run {METAL} copy_bytes --groups 1 --group-size 1"

# Each writes one kind of file to OUT.
COMMANDS = {
    "run": "merge tests.jsonl -o OUT",
    "page": "report benches.jsonl OUT.html",
    "plot": "report benches.jsonl OUT --svg raw_distribution",
    "data": "report benches.jsonl OUT",
    "junit": "merge tests.jsonl --junit OUT",
    "array": f"{COPY} --buffer 0=u8:7 --buffer 1=u8:0 --save 1=OUT",
}
STRANGERS = {
    "notes": "the only copy\n",
    "JSON": '{"type": "module", "version": 1}',
    "page of the user's": "<!doctype html><title>Mine</title>",
    "drawing": '<svg xmlns="http://www.w3.org/2000/svg"/>',
    "other JUnit": '<?xml version="1.0"?><testsuites name="pytest"/>',
    "tuning file": (RELEASED / "project/iron-tuning.json").read_text(),
    "bundle manifest": (RELEASED / "iron-bundle.json").read_text(),
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "out.json.html").symlink_to("out.json")
    names = ["tests.json", "benches.jsonl"]
    save(tmp_path / "tests.jsonl", [START, record("test", passed=True), DONE])
    return write(tmp_path, {name: (RELEASED / name).read_bytes() for name in names})


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def is_refused(folder, words, complaint):
    before = contents(folder)
    return complaint in refusal(iron(folder, *words.split())) and contents(folder) == before


def test_an_output_replaces_its_own_kind_or_an_empty_file_and_nothing_else(folder, sim):
    out = folder / "out.json"
    commands = {kind: words.replace("OUT", out.name) for kind, words in COMMANDS.items()}
    written = {}
    for kind, words in commands.items():
        out.write_text("")
        for _ in range(2):
            succeeds(iron(folder, *words.split()))
        written[kind] = out.read_bytes()
    for kind, words in commands.items():
        for other, text in (written | STRANGERS).items():
            if other != kind:
                assert is_refused(write(folder, {out.name: text}), words, "would replace it")


@pytest.mark.parametrize("name", ["tests.json", "benches.jsonl"])
def test_a_released_run_is_still_a_saved_run(folder, name):
    succeeds(iron(folder, "merge", "tests.jsonl", "-o", name))
    assert is_refused(folder, f"merge tests.jsonl --junit {name}", "is a saved run")


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("merge tests.jsonl -o ./tests.jsonl", "is an input"),
        ("merge tests.jsonl -o link.jsonl", "is an input"),
        ("report tests.json tests.json", "is an input"),
        ("merge tests.jsonl -o new.json --junit ./new.json", "two outputs"),
        (f"{COPY} --buffer 0=a.npy --buffer 1=u8:0 --save 1=a.npy", "is an input"),
        (f"{COPY} --buffer 0=u8:a.npy --buffer 1=u8:0 --save 1=a.npy", "is an input"),
        (f"{COPY} --buffer 0=u8:7 --buffer 1=u8:0 --expect 1=a.npy --save 1=a.npy", "is an input"),
        (f"{COPY} --buffer 0=u8:7 --buffer 1=u8:0 --save 0=b.npy --save 1=b.npy", "two outputs"),
    ],
    ids=range(8),
)
def test_an_output_is_neither_an_input_nor_another_output(folder, words, complaint):
    np.save(folder / "a.npy", np.uint8([1]))
    (folder / "link.jsonl").symlink_to("tests.jsonl")
    assert is_refused(folder, words, complaint)


@pytest.mark.parametrize(
    "words",
    ["test -o mine.json", "bench -o mine.json", "tune -o mine.json", "test --junit iron.toml"],
)
def test_a_project_is_not_even_built(tmp_path, words):
    make_project(tmp_path, "[project]\n", broken="?")
    assert is_refused(write(tmp_path, {"mine.json": "[]"}), words, "another kind of file")
    assert not (tmp_path / "target").exists()


def test_standard_output_is_added_to_even_if_it_is_a_file(folder):
    log = write(folder, {"log": "earlier\n"}) / "log"
    with log.open("a") as output:
        command = [IRON, "report", "benches.jsonl", "/dev/stdout", "--json"]
        subprocess.run(command, cwd=folder, stdout=output, check=True)
    earlier, _, report = log.read_text().partition("\n")
    assert earlier == "earlier"
    assert json.loads(report)["plots"]


def test_a_build_replaces_its_own_files_and_writes_none_if_another_is_in_the_way(starter, tmp_path):
    def build(kinds):
        return iron(starter, "build", "--dtypes", "f32", "--emit", kinds, "-o", tmp_path)

    kinds = "msl,cuda,cpu,ir"
    if "NVRTC was not found" not in succeeds(build(kinds)).stderr:
        kinds += ",ptx"
    for _ in range(2):
        succeeds(build(kinds))
    names = [path.name for path in tmp_path.glob("*rms*")]
    assert len(names) >= 7
    for name in names:
        for path in tmp_path.iterdir():
            path.unlink()
        write(tmp_path, {name: "// Written by hand.\nkernel void mine() {}\n"})
        assert f"{name} is another kind of file" in refusal(build(kinds))
        assert [path.name for path in tmp_path.iterdir()] == [name]
        assert "by hand" in (tmp_path / name).read_text()


def test_init_leaves_a_link_whose_file_is_missing(tmp_path):
    (tmp_path / ".clangd").symlink_to("elsewhere")
    succeeds(iron(tmp_path, "init", "."))
    assert (tmp_path / ".clangd").is_symlink()
