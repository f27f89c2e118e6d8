"""A host's faults are found, named, saved and repeated."""

import json
import os
import re
import signal
from xml.etree import ElementTree

import pytest
from conftest import IRON, iron, succeeds
from hosts import build, line_of, needs_host

pytestmark = needs_host

FILL = line_of("kernels.metal", "FILL")
TWICE = line_of("kernels.metal", "TWICE")
INDIRECT = line_of("kernels.metal", "INDIRECT")
BARRIER = ["[data-race, missing-barrier]", "byte 0 of the buffer 'middle'", FILL, TWICE]

ON_SIM = {
    "race": ["[data-race", line_of("kernels.metal", "REVERSE")],
    "texel": ["[out-of-bounds", line_of("kernels.metal", "SHIFT")],
    "constant": ["[undefined-result]", "given no value: 'slope' (index 3)"],
    "private": ["[uninitialized-read", TWICE],
    "private-blit": ["[uninitialized-read]", "the blit reads byte 16"],
    "concurrent": [*BARRIER, "no memory barrier"],
    "concurrent-other": BARRIER,
    "untracked": [*BARRIER, "no fence"],
    "untracked-buffers": BARRIER,
    "queues": [*BARRIER, "another queue"],
    "early-read": ["host-race]", "reads byte 8", line_of("faults.m", "READ"), TWICE],
    "early-write": ["host-race]", "writes byte 20", line_of("faults.m", "WRITE"), TWICE],
    "stale-value": ["host-race]"],
    "stale-error": ["host-race]"],
    "freed": ["freed-in-use]", "releases a buffer of 256 bytes", TWICE],
    "freed-before": ["freed-in-use]", "released before the command buffer ran"],
    "use-missing": ["not-resident]", "no useResource", INDIRECT],
    "use-late": ["not-resident]", "before it"],
    "use-read": ["not-resident]", "MTLResourceUsageWrite"],
    "use-set": ["not-resident]"],
    "use-overrun": ["[out-of-bounds", INDIRECT],
}

ON_BOTH = {
    "assertion": ["`out[i] == 0` is false"],
    "bind-missing": ["[api-misuse]", "'value'", "no buffer is bound at index 1"],
    "bind-short": ["[api-misuse]", "needs 4 bytes, and its binding at index 1 has 2"],
    "bind-long": ["[api-misuse]", "setBytes is given 4100 bytes", line_of("faults.m", "LONG")],
    "bind-index": ["[api-misuse]", "must be below 31"],
    "bind-past": ["[api-misuse]", "past the end"],
    "bind-offset": ["[misaligned]", "offset of 4 is not a multiple of 16"],
    "bind-group": ["[limit]", "2048 threads"],
    "call-range": ["[api-misuse]", "256 bytes from byte 4 is not inside"],
    "call-nil": ["[api-misuse]", "the fence is nil"],
    "call-encoders": ["[api-misuse]", "before the last encoder's endEncoding"],
    "call-commit": ["[api-misuse]", "after the command buffer was committed"],
    "call-usage": ["[api-misuse]", "lacks MTLTextureUsageShaderWrite"],
}


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    return build(tmp_path_factory.mktemp("faults"), "faults.m", "-fobjc-arc", "-w")


@pytest.mark.parametrize(
    ("case", "device"),
    [(case, "sim") for case in ON_SIM | ON_BOTH] + [(case, "cpu") for case in ON_BOTH],
)
def test_a_fault_is_found_and_its_fix_is_not(faults, case, device):
    done = faults(case, IRON_DEVICE=device)
    assert done.returncode == 1, done.stderr
    assert [words for words in (ON_SIM | ON_BOTH)[case] if words not in done.stderr] == []
    assert succeeds(faults(case, "fixed", IRON_DEVICE=device)).stderr == ""


def test_argument_buffers_work_unchecked(faults):
    succeeds(faults("use-read", "fixed", IRON_DEVICE="cpu"))


def test_a_finding_names_its_dispatch_and_is_folded(faults):
    text = faults("race").stderr
    assert text.count("[data-race") == 1
    label = "the dispatch of reverse in 'frame / flip' was encoded here"
    assert f"{line_of('host.h', 'DISPATCH')}: note: {label}" in text
    assert f"{line_of('faults.m', 'CALLER')}: note: called from here" in text


@pytest.mark.parametrize(
    ("case", "name"),
    [
        ("call-missing", "-[MTLDevice newRenderPipelineStateWithDescriptor:error:]"),
        ("call-mipmaps", "textures with mipmaps"),
    ],
)
def test_what_is_missing_stops_the_program(faults, case, name):
    done = faults(case)
    assert done.returncode == 2
    assert f"does not have {name}" in done.stderr
    assert re.search(r"faults.m:\d+: note: in this call", done.stderr)


def test_the_hosts_own_crash_stays_one(faults):
    assert faults("crash").returncode == -signal.SIGSEGV


def test_a_baseline_or_a_class_silences_only_its_own(faults, tmp_path):
    baseline = tmp_path / "known.txt"
    for case in ("race", "concurrent", "bind-long"):
        assert faults(case, IRON_UPDATE_BASELINE=baseline).returncode == 1
        assert succeeds(faults(case, IRON_BASELINE=baseline)).stderr == ""
    for case in ("texel", "early-read", "bind-index"):
        assert faults(case, IRON_BASELINE=baseline).returncode == 1
    succeeds(faults("early-read", IRON_ALLOW="host-race"))
    assert faults("concurrent", IRON_ALLOW="host-race").returncode == 1


def test_several_processes_make_one_report(faults, tmp_path):
    for words in (["race"], ["concurrent"], ["texel", "fixed"]):
        faults(*words, IRON_OUTPUT=tmp_path / "run.jsonl")
    files = ["run.html", "--junit", "run.xml", "--sarif", "run.sarif"]
    succeeds(iron(tmp_path, "report", "run.jsonl", *files))
    assert "races with" in (tmp_path / "run.html").read_text()
    cases = ElementTree.parse(tmp_path / "run.xml").iter("testcase")
    passes = {case.get("name").split()[0]: case.find("failure") is None for case in cases}
    assert passes == {"reverse": False, "fill": True, "twice": False, "shift": True}
    results = json.loads((tmp_path / "run.sarif").read_text())["runs"][0]["results"]
    assert "missing-barrier" in json.dumps(results)
    records = map(json.loads, (tmp_path / "run.jsonl").read_text().splitlines())
    assert next(record for record in records if record["type"] == "finding")["count"] % 3 == 0


@pytest.mark.parametrize("case", ["race", "texel", "use-overrun", "assertion"])
def test_a_capture_repeats_the_dispatch_alone(faults, tmp_path, case):
    original = faults(case, IRON_CAPTURE=tmp_path / "it's here").stderr
    (script,) = tmp_path.glob("*/*/run")
    path = f"{IRON.parent}:{os.environ['PATH']}"
    done = iron(tmp_path, program=[script], PATH=path)
    assert done.returncode == 1, done.stderr
    place = re.search(r"kernels.metal:\d+", original)[0]
    assert place in done.stdout + done.stderr
    assert "warning" not in done.stderr
    if case == "race":
        succeeds(iron(tmp_path, "--device", "cpu", program=[script], PATH=path))
