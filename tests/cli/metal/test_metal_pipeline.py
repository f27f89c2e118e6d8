"""examples/pipeline passes as it is, and fails with each of six defects planted in it."""

import shutil

import pytest
from conftest import REPOSITORY, by_name, iron, records

KERNELS = "metal/detail.metal"
PLAN = "src/plan.c"

# The file, the text and its replacement, the test that has to fail, and any finding.
DEFECTS = {
    "slots twice as far apart as they are read": (
        KERNELS,
        "slots + SLOT_LENGTH * group",
        "slots + 2 * SLOT_LENGTH * group",
        "every scale",
        "out-of-bounds",
    ),
    "a 16-bit band read through a 32-bit pointer": (
        KERNELS,
        "block = planes +",
        "block = (device const conditional_t<sizeof(In) == 2, int, In>*)planes +",
        "every scale",
        "out-of-bounds",
    ),
    "a rounding term of its own in the mask of later scales": (
        KERNELS,
        "rounded_shift(artefacts, MASK_SHIFT)",
        "(artefacts + (sizeof(Band) == 2 ? 8 : 7)) >> MASK_SHIFT",
        "every scale",
        None,
    ),
    "a rounding term of its own in the denominator": (
        KERNELS,
        "rounded_shift(original * original, ENERGY_SHIFT)",
        "(original * original + 3) >> ENERGY_SHIFT",
        "every scale",
        None,
    ),
    "a numerator from a scale that is skipped": (
        PLAN,
        "conclusion.first_numerator = conclusion.slots",
        "conclusion.first_numerator = 0",
        "skip scale 0",
        None,
    ),
    "a noise floor multiplied in float": (
        PLAN,
        "samples * settings.noise",
        "(float)samples * (float)settings.noise",
        "noise floor",
        None,
    ),
}


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory, sim):
    return shutil.copytree(
        REPOSITORY / "examples" / "pipeline",
        tmp_path_factory.mktemp("example") / "pipeline",
        ignore=shutil.ignore_patterns("target"),
    )


def test_the_kernels_equal_the_cpu_implementation(pipeline):
    done = iron(pipeline, "test", "--device", "sim,cpu", "--json")
    assert done.returncode == 0, done.stdout + done.stderr
    assert [test["max_err"] for test in records(done, "test")] == [0] * 8
    assert records(done, "warning") == []


@pytest.mark.parametrize("defect", DEFECTS)
def test_a_planted_defect_is_caught(pipeline, defect):
    name, right, wrong, test, finding = DEFECTS[defect]
    original = (pipeline / name).read_text()
    assert original.count(right) == 1
    (pipeline / name).write_text(original.replace(right, wrong))
    try:
        done = iron(pipeline, "test", "--device", "sim", "-f", test, "--json")
    finally:
        (pipeline / name).write_text(original)
    assert done.returncode == 1, done.stdout + done.stderr
    assert "the worst is score[" in by_name(done, "test")[f"parity/{test}"]["message"]
    found = {(record["kind"], record["file"]) for record in records(done, "finding")}
    assert found == ({(finding, KERNELS)} if finding else set())
