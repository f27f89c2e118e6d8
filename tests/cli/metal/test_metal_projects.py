"""Metal kernels and the `sim` device in a project: the setups in sources/metal_setups.cpp."""

import json
import re
import shutil

import pytest
from conftest import HERE, METAL, by_name, fixture_source, iron, make_project, marked_line, records

MANIFEST = '[metal]\ninclude = ["headers"]\ndefines = ["MACRO=2"]\nfast_math = true\n'
OPTIONS = """#include <number.h>
kernel void options(device int* out) {
  out[0] = NUMBER;
  out[1] = MACRO;
#ifdef __FAST_MATH__
  out[2] = 1;
#else
  out[2] = 0;
#endif
}
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory, sim):
    folder = tmp_path_factory.mktemp("metal")
    make_project(folder, MANIFEST, setups=fixture_source("metal_setups"))
    shutil.copytree(METAL.parent, folder / "metal")
    (folder / "src" / "options.metal").write_text(OPTIONS)
    for name, number in [("headers", 1), ("own", 10)]:
        (folder / name).mkdir()
        (folder / name / "number.h").write_text(f"#define NUMBER {number}")
    built = iron(folder, "test", "--list")
    assert built.returncode == 0, built.stderr
    return folder


def test_every_kind_of_binding_works(project, where):
    done = iron(project / "metal", "test", "-f", "good/", "--device", where, "--json")
    assert done.returncode == 0, done.stdout
    assert len(records(done, "test")) == 8
    assert records(done, "warning") == []


def test_a_finding_fails_its_test_and_names_the_authors_line(project, tmp_path):
    done = iron(project, "test", "-f", "found/", "--device", "sim", "-o", tmp_path / "run.json")
    assert done.returncode == 1
    document = json.loads((tmp_path / "run.json").read_text())
    race, unwritten = document["findings"]
    line = marked_line("RACE", HERE / "sources" / "metal_setups.cpp")
    assert (race["name"], race["kind"], race["file"]) == (
        "found/race",
        "data-race",
        "src/setups.cpp",
    )
    assert race["column"] == race["other_column"] == 0
    assert {race["line"], race["other_line"]} == {line - 1, line}
    assert (unwritten["kind"], unwritten["file"], unwritten["line"]) == (
        "uninitialized-read",
        "metal/kernels.metal",
        marked_line("READS"),
    )
    assert [test["passed"] for test in document["tests"]] == [False, False]
    assert document["tests"][0]["max_err"] == 0
    assert re.search(r"FAIL +found/race.*\n +src/setups.cpp:\d+.*: error: ", done.stdout)
    assert "load(held[63 - local_id<0>()])" in done.stdout

    allowed = iron(project, "test", "-f", "found/race", "--allow", "data-race", "--seed", 3)
    assert allowed.returncode == 0, allowed.stdout


def test_tests_run_on_sim_too_unless_they_opt_out(project):
    done = iron(project, "test", "-f", "opts out", "--json")
    assert done.returncode == 0
    assert [test["device"] for test in records(done, "test")] in (["cpu"], ["cuda"])
    assert [skipped["device"] for skipped in records(done, "skipped")] == ["sim"]
    shown = iron(project, "test", "-f", "opts out").stdout
    assert re.search(
        r"SKIP +opts out .* it opts out of sim\n1 passed, 0 failed, 1 skipped\n", shown
    )


def test_every_mistake_fails_with_its_cause(project):
    done = iron(project, "test", "-f", "bad/", "--device", "sim", "--timeout", 2, "--json")
    assert done.returncode == 1
    messages = {name: test["message"] for name, test in by_name(done, "test").items()}
    assert f"metal/kernels.metal:{marked_line('SPINS')}" in messages["bad/endless"]
    assert "and its buffer holds f32" in messages["bad/dtype"]
    assert 'add .threadgroup_memory("held", ...)' in messages["bad/no length"]
    assert 'add .constant("args.tag", ...)' in messages["bad/no fields"]
    assert "did you mean 'sim'?" in messages["bad/device"]

    unknown = iron(project, "test", "-f", "unknown kernel", "--device", "sim")
    assert unknown.returncode == 2
    assert "did you mean 'scale'" in unknown.stdout


def test_a_reference_is_timed_and_compared(project):
    done = iron(project, "bench", "-f", "right/", "--device", "cpu", "--json")
    assert done.returncode == 0, done.stdout
    assert records(done, "warning") == []
    benches = records(done, "bench")
    assert [bench["correct"] for bench in benches] == [True, True]
    for bench in benches:
        assert bench["iron_pct"] == pytest.approx(100 * bench["iron_gbps"] / bench["ref_gbps"])


def test_a_bench_that_differs_from_its_reference_fails(project):
    done = iron(project, "bench", "-f", "wrong/", "--device", "cpu")
    assert done.returncode == 1
    assert re.search(r"reference is wrong\n +reference: 256 of 256 ", done.stdout)
    assert done.stdout.endswith("0 passed, 1 failed\n")


def test_inspect_lists_metal_kernels_and_shows_their_parameters(project):
    listed = by_name(iron(project, "inspect", "--json"), "kernel")
    assert [listed[name]["file"] for name in ["times", "twice_int", "options"]] == [
        "src/setups.cpp",
        "metal/kernels.metal",
        "src/options.metal",
    ]
    shown = iron(project, "inspect", "fields").stdout
    for words in ["args [[buffer(0)]]", "args.strides: u64[3] at byte 8", "steps: i32[2]"]:
        assert words in shown
    assert "did you mean 'fields'?" in iron(project, "inspect", "feilds").stderr
    assert "are for the DSL" in iron(project, "inspect", "fields", "--ir").stderr


def test_build_compiles_metal_files(project):
    assert (
        iron(project, "build", "-f", "options").stdout == "src/options.metal: 1 kernel\n  options\n"
    )
    broken = project / "metal" / "broken.metal"
    broken.write_text("kernel void k() { nothing(); }")
    done = iron(project, "build", "--emit", "msl")
    broken.unlink()
    assert done.returncode == 2
    assert "metal/broken.metal:1:19: error" in done.stderr
    assert (project / "target" / "kernels" / "times_f32.metal").exists()
