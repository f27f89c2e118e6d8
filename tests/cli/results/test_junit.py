"""`iron test --junit`."""

import sys
from xml.etree import ElementTree

import pytest
from conftest import iron, make_project, records, refusal
from streams import DONE, HOSTILE, START, lines, record


@pytest.fixture
def junit(tmp_path):
    """Runs `iron test --junit` over a runner that writes these records."""

    def run(stream, *flags):
        make_project(tmp_path / "project")
        runner = tmp_path / "runner"
        runner.write_text(f"#!{sys.executable}\nprint({lines(stream)!r})\n")
        runner.chmod(0o755)
        return iron(
            tmp_path / "project", "test", "--junit", "../out.xml", *flags, IRON_RUNNER=runner
        )

    return run


def results(path):
    cases = ElementTree.parse(path).iter("testcase")
    return {case.get("name").split()[0]: [child.tag for child in case] for case in cases}


def test_a_project_s_tests_become_cases(starter, tmp_path):
    done = iron(starter, "test", "--device", "cpu", "--json", "--junit", tmp_path / "new/out.xml")
    assert done.returncode == 0
    (suite,) = ElementTree.parse(tmp_path / "new/out.xml").getroot()
    names = [f"{test['name']} {test['dtype']} {test['shape']}" for test in records(done, "test")]
    assert [case.get("name") for case in suite] == names
    assert (suite.get("name"), suite.get("tests"), suite.get("failures")) == (
        "cpu",
        str(len(names)),
        "0",
    )


def test_each_way_to_end_has_its_element_and_names_stay_text(junit, tmp_path):
    stream = [
        record("test", "good", passed=True),
        record("finding", f"bad {HOSTILE}", message="two writes", kind="data-race"),
        record("test", f"bad {HOSTILE}", passed=False, message=HOSTILE),
        record("error", "crash", message="signal 11"),
        record("test", "crash", passed=False),
        record("skipped", "large", device="sim"),
    ]
    assert junit([START, *stream, DONE | {"test_failed": 2}]).returncode == 1
    expected = {"good": [], "bad": ["failure"], "crash": ["error"], "large": ["skipped"]}
    assert results(tmp_path / "out.xml") == expected
    root = ElementTree.parse(tmp_path / "out.xml").getroot()
    assert root.attrib == {"name": "iron", "tests": "4", "failures": "1", "errors": "1"}
    assert sum(int(suite.attrib["skipped"]) for suite in root) == 1
    assert "two writes" in root.findtext(".//failure")
    assert "<img src=x" in root.findtext(".//failure")


def test_a_failure_says_how_to_repeat_it(junit, tmp_path):
    stream = [
        record("counterexample", minimal_input="n=12, x<0", arguments=["--case", "n=12"]),
        record("test", passed=False, message="out[11] differs"),
    ]
    assert junit([START, *stream, DONE | {"test_failed": 1}], "--seed", "41").returncode == 1
    failure = ElementTree.parse(tmp_path / "out.xml").find(".//failure")
    assert failure.get("message") == "out[11] differs"
    facts = dict(line.split(": ", 1) for line in failure.text.splitlines()[1:])
    assert (facts["minimal input"], facts["seed"]) == ("n=12, x<0", "41")
    assert "iron test --filter=copy" in facts["replay"]
    assert "--case n=12" in facts["replay"]


def test_a_run_that_breaks_off_is_an_error(junit, tmp_path):
    assert junit([START, record("test", "good", passed=True)]).returncode == 2
    assert results(tmp_path / "out.xml") == {"good": [], "the": ["error"]}


def test_a_run_that_never_starts_keeps_the_old_file(junit, tmp_path):
    earlier = '<?xml version="1.0"?><testsuites name="iron"/>'
    (tmp_path / "out.xml").write_text(earlier)
    assert "no such device" in refusal(junit([{"type": "error", "message": "no such device"}]))
    assert (tmp_path / "out.xml").read_text() == earlier
