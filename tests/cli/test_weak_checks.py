"""A run passes only if it could have failed. See sources/weak_checks.cpp."""

import pytest
from conftest import (
    HERE,
    by_name,
    fixture_source,
    iron,
    make_project,
    marked_line,
    records,
    refusal,
    succeeds,
    write,
)

METAL = """kernel void copied(device float* x, device float* out,
                   uint i [[thread_position_in_grid]]) {
  out[i] = x[i];
}
"""
WEAKNESSES = {
    "relative": "its tolerance would pass zeros for all of 'out'",
    "absolute": "its tolerance would pass zeros for all of 'out'",
    "infinite": "a tolerance is finite",
    "nan": "all that it expects of 'out' is NaN",
    "nan and tolerance": "its tolerance would pass zeros for all of 'out'",
    "small step": "its tolerance would pass 'out' as it went in",
    "empty": "all that it expects is empty",
    "input": "it expects only 'x', and nothing that its kernels write",
    "metal input": "it expects only 'x', and nothing that its kernels write",
    "drawn": "in every case, this check is too weak: its tolerance would pass zeros",
    "one of two": "its tolerance would pass zeros for all of 'second'",
}


@pytest.fixture(scope="module")
def project(tmp_path_factory, sim):
    folder = make_project(
        tmp_path_factory.mktemp("weak"),
        '[bench]\npreset = "quick"\nbudget_ms = 20\n',
        weak_checks=fixture_source("weak_checks"),
    )
    return write(folder, {"copied.metal": METAL})


def run_tests(project, name, *flags, device="cpu"):
    return iron(project, "test", "--device", device, "-f", name, *flags)


def test_each_weak_check_fails_with_its_cause(project):
    done = run_tests(project, "weak/", "--json")
    assert done.returncode == 1
    tests = by_name(done, "test")
    assert set(tests) == {f"weak/{name}" for name in WEAKNESSES}
    for name, words in WEAKNESSES.items():
        assert not tests[f"weak/{name}"]["passed"]
        assert words in tests[f"weak/{name}"]["message"]


def test_sound_checks_pass(project, where):
    done = succeeds(run_tests(project, "sound/", "--json", device=where))
    assert len(records(done, "test")) == 10


def test_one_replayed_case_may_be_weak(project):
    succeeds(run_tests(project, "sound/drawn", "--case", "n=0"))


def test_a_run_that_skips_every_test_fails_unless_each_allows_it(project):
    done = run_tests(project, "skips/")
    assert done.returncode == 1
    assert "every test was skipped, such as 'skips/a': it opts out of cpu" in done.stderr
    succeeds(run_tests(project, "skips/b"))
    succeeds(run_tests(project, "skips/", device="cpu,sim"))
    succeeds(run_tests(project, "skips/", "--list"))


@pytest.mark.parametrize(("name", "status"), [("skips/", 1), ("skips/b", 0)])
def test_shards_may_skip_every_test_and_their_merge_may_not(project, tmp_path, name, status):
    shards = [tmp_path / f"{index}.jsonl" for index in (1, 2)]
    for index, path in enumerate(shards, 1):
        succeeds(run_tests(project, name, "--shard", f"{index}/2", "-o", path))
    merged = iron(project, "merge", *shards)
    assert merged.returncode == status
    assert len(records(merged, "error")) == status


@pytest.mark.parametrize(
    ("command", "kind"), [("test", "test"), ("bench", "bench"), ("tune", "bench")]
)
def test_two_jobs_with_one_identity_are_refused_even_in_two_shards(project, command, kind):
    message = refusal(iron(project, command, "--device", "cpu", "-f", "repeated", "--shard", "1/2"))
    for which in ("first", "second"):
        line = marked_line(f"{which} {kind}", HERE / "sources" / "weak_checks.cpp")
        assert f"weak_checks.cpp:{line}" in message


def test_benches_may_share_a_name_at_other_shapes_and_have_an_empty_grid(project, device):
    done = succeeds(iron(project, "bench", "--device", device, "-f", "family", "--json"))
    assert [each["shape"] for each in records(done, "bench")] == ["n=1", "n=2"]
    assert [each["shape"] for each in records(done, "skipped")] == ["n=0"]
