"""Taking the checker into a project that already has findings: baselines, SARIF and signatures."""

import json

import pytest
from conftest import iron, make_project, records, refusal, succeeds, write

pytestmark = pytest.mark.usefixtures("sim")

OLD = "kernel void k(device int* out) {\n  out[1] = 1;\n}\n"


def launch(folder, *flags):
    grid = ["--threads", 1, "--group-size", 1, "--buffer", "out=i32:0"]
    return iron(folder, "run", "a b.metal", "k", *grid, *flags, "--json")


def test_only_new_findings_fail_wherever_the_old_lines_move(tmp_path):
    write(tmp_path, {"a b.metal": OLD})
    assert "known.txt" in refusal(launch(tmp_path, "--baseline", "known.txt"))
    assert "Added 1 finding" in launch(tmp_path, "--update-baseline", "known.txt").stderr
    assert "Added 0 findings" in succeeds(launch(tmp_path, "--update-baseline", "known.txt")).stderr

    saved = (tmp_path / "known.txt").read_text()
    write(
        tmp_path,
        {
            "a b.metal": "\n\n" + OLD.replace("  out", "\tout"),
            "known.txt": "\ufeff" + saved.replace("\n", "\r\n"),
        },
    )
    succeeds(launch(tmp_path, "--baseline", "known.txt"))

    write(tmp_path, {"a b.metal": OLD.replace("}", "  out[1] = 1;\n}")})
    assert [
        found["line"] for found in records(launch(tmp_path, "--baseline", "known.txt"), "finding")
    ] == [3]


def test_another_file_is_not_taken_for_a_baseline(tmp_path):
    write(tmp_path, {"a b.metal": OLD})
    assert "is no baseline" in refusal(launch(tmp_path, "--update-baseline", "a b.metal"))
    assert (tmp_path / "a b.metal").read_text() == OLD


TEST = """#include <iron/iron.h>
using namespace iron;
IRON_TEST("old", i32) {
  const auto data = TestBuffer::from_values("list.data[1]", {3, 4}, dt);
  return TestSetup(metal_kernel("metal/k.metal", "k"))
      .input(data)
      .input(TestBuffer::from_values("pool", {1, 2, 3, 4}, dt))
      .view("part", "pool", 4, 4)
      .tensor("table", "pool", {2, 2})
      .expected(TestBuffer::from_values("list.data[1]", {6, 30}, dt))
      .grid_1d(1, 1);
}
"""

KERNEL = """#include <metal_stdlib>
#include <metal_tensor>
struct List { device int* data[2]; };
int ten();
kernel void k(constant List& list, const device int* part,
              metal::tensor<device int, metal::dextents<int, 2>> table) {
  list.data[1][0] *= part[0] + part[1];
  list.data[1][1] = table.get(0, 1) * ten();
}
"""


def test_a_projects_tests_take_a_baseline_from_any_folder(tmp_path):
    project = make_project(
        tmp_path, '[metal]\nlink = ["metal/ten.metal"]\nstd = "metal4.0"', old=TEST
    )
    write(project, {"metal/k.metal": KERNEL, "metal/ten.metal": "int ten() { return 10; }"})
    command = ["test", "--device", "sim", "--json"]
    first = iron(project / "src", *command, "--update-baseline", "known.txt")
    assert [found["line"] for found in records(first, "finding")] == [7], first.stdout
    succeeds(iron(project, *command, "--baseline", "src/known.txt"))


def test_sarif(tmp_path):
    write(tmp_path, {"a b.metal": OLD})
    [finding] = records(launch(tmp_path, "--sarif", "out.sarif"), "finding")
    [run] = json.loads((tmp_path / "out.sarif").read_text())["runs"]
    [result] = run["results"]
    assert run["tool"]["driver"]["rules"] == [{"id": result["ruleId"]}] == [{"id": "out-of-bounds"}]
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "a%20b.metal"},
        "region": {"startLine": 2, "startColumn": finding["column"]},
    }
    assert list(result["partialFingerprints"].values()) == [finding["fingerprint"]]
    succeeds(launch(tmp_path, "--sarif", "out.sarif", "--allow", "out-of-bounds"))
    assert json.loads((tmp_path / "out.sarif").read_text())["runs"][0]["results"] == []
    assert "a b.metal" in refusal(launch(tmp_path, "--sarif", "a b.metal"))


def test_check_lists_parameters_and_layouts(tmp_path):
    source = (
        "struct A { short s; float3 v; device half* p; };\n"
        "kernel void k(constant A& a [[buffer(2)]], uint i [[thread_position_in_grid]]) {}"
    )
    [file] = records(
        iron(write(tmp_path, {"k.metal": source}), "check", "k.metal", "--json"), "file"
    )
    struct, builtin = file["signatures"][0]["parameters"]
    assert (struct["kind"], struct["index"], struct["element_bytes"]) == ("buffer", 2, 48)
    assert struct["fields"] == [
        {"path": "s", "offset": 0, "dtype": "i16", "count": 1},
        {"path": "v", "offset": 16, "dtype": "f32", "count": 3},
    ]
    assert [(one["name"], one["offset"]) for one in struct["members"]] == [("p", 32)]
    assert builtin["attribute"] == "thread_position_in_grid"
