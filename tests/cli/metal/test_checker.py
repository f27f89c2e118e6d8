"""The checker: each kernel of metal/checker draws exactly the findings marked in it.

`// run: GROUPS x THREADS NAME=DTYPE:LENGTH... FLAGS` above a kernel gives its launch, with zeroed
buffers. A line that ends in `// KIND` draws that finding in its own kernel, or with
`// KIND in: KERNEL, ...` in those. classes.metal marks each finding by its class, if it has one.
"""

import re
import runpy

import numpy as np
import pytest
from conftest import HERE, iron, records

pytestmark = pytest.mark.usefixtures("sim")

KINDS = (
    "out-of-bounds|data-race|uninitialized-read|barrier-divergence|inactive-lane|misaligned|limit"
    "|index-overflow|undefined-result|fast-math|member-overrun|dangling-pointer|same-value-race"
    "|simdgroup-race|missing-coherent|returned-before-barrier|threadgroup-length|nan-test"
)


def marked_kernels():
    for path in sorted((HERE / "metal" / "checker").glob("*.metal")):
        lines = path.read_text().splitlines()
        launches, marks, kernel = {}, set(), None
        for number, line in enumerate(lines, 1):
            if launch := re.match(r"// run( in order)?: (\d+) x (\d+)(.*)", line):
                kernel = re.search(r"kernel void (\w+)", lines[number])[1]
                launches[kernel] = launch.groups()
            elif mark := re.search(rf"\S  // ({KINDS})(?: in: (.*))?$", line):
                owners = mark[2].split(", ") if mark[2] else [kernel]
                marks |= {(owner, mark[1], number) for owner in owners}
        for name, launch in launches.items():
            expected = {(kind, number) for owner, kind, number in marks if owner == name}
            yield pytest.param(path, name, launch, expected, id=f"{path.stem}/{name}")


@pytest.mark.parametrize(("path", "kernel", "launch", "expected"), list(marked_kernels()))
def test_a_kernel_draws_its_marked_findings_under_any_schedule(path, kernel, launch, expected):
    in_order, groups, threads, rest = launch
    flags = re.sub(r"(\w+)=(\w+:\d+)", r"--buffer \1=zeros:\2", rest).split()
    command = ["run", path, kernel, "--groups", groups, "--group-size", threads, *flags, "--json"]
    done = iron(HERE, *command)
    assert done.returncode == (1 if expected else 0), done.stdout + done.stderr

    def name_of(found):
        return (path.stem == "classes" and found["class"]) or found["kind"]

    assert {(name_of(found), found["line"]) for found in records(done, "finding")} == expected

    # Another schedule may meet a race from its other side, or read what was not yet written.
    for seed in () if in_order else (1, 2):
        kinds = {
            name_of(found) for found in records(iron(HERE, *command, "--seed", seed), "finding")
        }
        wanted = {kind for kind, _ in expected}
        assert kinds - ({"uninitialized-read"} if "data-race" in wanted else set()) == wanted


def launch_case(folder, case, kernel, device, scratch):
    """Return the findings of a kernel of metal/cases, and whether its outputs are right."""
    shape = "THREADS" if "THREADS" in case else "GROUPS"
    flags = [f"--{shape.lower()}", ",".join(map(str, case[shape])), "--device", device, "--json"]
    flags += ["--group-size", ",".join(map(str, case["GROUP"]))]
    for index, array in case["BUFFERS"].items():
        np.save(scratch / f"{index}.npy", array)
        flags += ["--buffer", f"{index}={index}.npy", "--save", f"{index}={index}.npy"]
    for index, size in case.get("THREADGROUP", {}).items():
        flags += ["--threadgroup-memory", f"{index}={size}"]
    done = iron(scratch, "run", folder / "kernel.metal", kernel, *flags)
    findings = records(done, "finding")
    assert done.returncode == (1 if findings else 0), done.stdout + done.stderr
    return findings, all(
        np.allclose(np.load(scratch / f"{index}.npy"), want, case["TOL"], case["TOL"])
        if case["TOL"]
        else np.array_equal(np.load(scratch / f"{index}.npy"), want)
        for index, want in case["EXPECTED"].items()
    )


@pytest.mark.parametrize(
    "folder", sorted((HERE / "metal" / "cases").iterdir()), ids=lambda f: f.name
)
def test_a_fixed_kernel_is_right_and_its_faulty_twin_is_caught(folder, tmp_path, where):
    case = runpy.run_path(str(folder / "case.py"))
    assert launch_case(folder, case, "fixed", where, tmp_path) == ([], True)
    if case["FINDING"] is None or where != "sim":
        return
    findings, is_right = launch_case(folder, case, "faulty", "sim", tmp_path)
    if case["FINDING"] == "mismatch":
        assert (findings, is_right) == ([], False)
        return
    lines = (folder / "kernel.metal").read_text().splitlines()
    assert any(
        found["kind"] == case["FINDING"]
        and (found["kind"] == "limit" or lines[found["line"] - 1].endswith("// FAULT"))
        for found in findings
    ), findings
