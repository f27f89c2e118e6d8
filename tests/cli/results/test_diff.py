"""`iron diff`, as a gate."""

import json
import re
import statistics
import sys

import pytest
from conftest import iron, make_project, refusal
from streams import (
    DONE,
    HOSTILE,
    START,
    bench,
    comparison,
    environment,
    lines,
    observations,
    record,
    save,
    scattered,
)


@pytest.fixture
def diff(tmp_path):
    def compare(base, new, *flags):
        save(tmp_path / "base.jsonl", base)
        save(tmp_path / "new.jsonl", new)
        return iron(tmp_path, "diff", "base.jsonl", "new.jsonl", *flags)

    return compare


@pytest.mark.parametrize(
    ("new_us", "flags", "status", "result"),
    [
        (100, "", 0, "unchanged"),
        (104, "", 0, "unchanged"),
        (106, "", 0, "inconclusive"),
        (110, "", 1, "slower"),
        (50, "", 0, "faster"),
        (110, "--threshold 20", 0, "unchanged"),
        (104, "--threshold 1", 1, "slower"),
        (110, "--noise 10", 0, "inconclusive"),
    ],
)
def test_a_slowdown_has_to_clear_the_threshold_and_the_noise(diff, new_us, flags, status, result):
    done = diff([bench(100)], [bench(new_us)], *flags.split())
    assert done.returncode == status
    assert done.stdout.splitlines()[1].endswith(result)
    assert f"{new_us - 100:+.1f}%" in done.stdout


@pytest.mark.parametrize(("spread", "status"), [(0.005, 1), (0.1, 0)])
def test_more_samples_do_not_hide_the_noise_between_runs(diff, spread, status):
    def run(median):
        return [*observations("iron", scattered(median, spread, count=3000)), bench(median)]

    assert diff(run(100), run(115)).returncode == status


def interrupted(steady_us, slow_samples, slowdown):
    times = scattered(steady_us, count=20)
    times[:slow_samples] = [slowdown * time for time in times[:slow_samples]]
    return [*observations("iron", times), bench(statistics.median(times))]


@pytest.mark.parametrize(
    ("base", "new", "status"),
    [
        pytest.param((100, 7, 10), (500, 7, 10), 1, id="five times as slow"),
        pytest.param((100, 7, 10), (120, 7, 10), 1, id="a fifth slower"),
        pytest.param((100, 0, 10), (100, 9, 10), 0, id="nearly half interrupted"),
        pytest.param((100, 7, 10), (100, 10, 10), 1, id="half interrupted"),
        pytest.param((100, 7, 10), (100, 15, 10), 1, id="most interrupted"),
        pytest.param((100, 7, 1.4), (100, 20, 1.4), 0, id="a slow state that both runs saw"),
    ],
)
def test_interruptions_neither_hide_a_slowdown_nor_make_one(diff, base, new, status):
    done = diff(interrupted(*base), interrupted(*new))
    assert done.returncode == status
    assert ("1 slower" in done.stdout) == (new[0] > base[0])


@pytest.mark.parametrize(
    ("new", "flags", "result"),
    [
        (bench(243, min_us=30), "", "too noisy"),
        (bench(100, min_us=20), "", "too noisy"),
        (bench(100, min_us=30), "", "unchanged"),
        (bench(60, min_us=12), "", "inconclusive"),
        (bench(243), "--threshold 200", "unchanged"),
    ],
)
def test_a_result_that_cannot_exclude_a_doubling_is_no_pass(diff, new, flags, result):
    done = diff([bench(100)], [new], *flags.split())
    assert done.stdout.splitlines()[1].endswith(result)
    assert done.returncode == (result == "too noisy")


@pytest.mark.parametrize("flags", [[], ["--markdown"]])
def test_the_summary_owns_up_to_noise(diff, flags):
    base = [bench(100, name) for name in ("steady", "moved", "wide")]
    new = [bench(100, "steady"), bench(120, "moved", min_us=70), bench(100, "wide", min_us=50)]
    done = diff(base, new, *flags)
    assert done.returncode == 0
    assert "Passed, but 2 benches were too noisy to resolve" in done.stdout
    assert "noisy" not in diff(base, base, *flags).stdout


def test_joined_runs_show_their_own_noise(diff):
    assert diff([bench(100)] * 3, [bench(115)]).returncode == 1
    assert diff([bench(85), bench(100), bench(115)], [bench(115)]).returncode == 0


def test_a_mean_stands_in_for_a_median(diff):
    def old(mean):
        return [{"type": "bench", "name": "copy", "dtype": "f16", "mean_us": mean}]

    assert diff(old(100), old(150)).returncode == 1


@pytest.mark.parametrize(
    ("new", "result"),
    [
        ([], "missing"),
        ([bench(100, dtype="f16")], "missing"),
        ([record("skipped", shape="")], "missing: it was skipped"),
        ([record("bench", median_us=None)], "missing: it has no time"),
        ([record("error", message="signal 11")], "crashed: signal 11"),
        ([record("error", shape="", message="bad setup")], "crashed: bad setup"),
        ([bench(1, correct=False, message="out[3]")], "wrong: out[3]"),
        ([comparison("tiled", 2, "wrong"), bench(100)], "wrong: tiled failed validation"),
    ],
)
def test_a_bench_that_is_lost_or_wrong_fails(diff, new, result):
    done = diff([bench(100), bench(5, "other")], [START, bench(5, "other"), *new, DONE])
    assert done.returncode == 1
    row = done.stdout.splitlines()[1]
    assert row.startswith("copy")
    assert row.endswith(result)


@pytest.mark.parametrize(
    ("base", "result"),
    [
        ([bench(1, correct=False, message="out[3]"), DONE], "in the base, it was wrong: out[3]"),
        ([record("error", message="signal 11"), DONE], "in the base, it failed: signal 11"),
        ([record("error", shape="", message="no file"), DONE], "in the base, it failed: no file"),
        ([record("bench", median_us=None), DONE], "in the base, it has no time"),
        ([{"type": "error", "message": "no device"}], "the base did not finish"),
        ([], "the base did not finish"),
    ],
)
def test_a_bench_that_the_base_failed_to_time_is_no_pass(diff, base, result):
    runs = [START, bench(5, "other"), *base], [bench(5, "other"), bench(100)]
    done = diff(*runs)
    assert done.returncode == 1
    assert done.stdout.splitlines()[1].endswith(f"uncompared: {result}")
    assert diff(*runs, "--accept", "copy").returncode == 0


def test_only_the_differences_that_are_named_are_accepted(diff):
    base = [bench(100, name) for name in ("gone", "slow", "wrong")] + [record("error", "dropped")]
    new = [bench(200, "slow"), bench(100, "wrong")]
    names = ["--accept=gone", "--accept=slow", "--accept=dropped"]
    done = diff(base, new, *names)
    assert (done.returncode, "slower (accepted)" in done.stdout) == (0, True)
    assert done.stdout.splitlines()[-1].startswith("Passed")
    for left_out in names:
        assert diff(base, new, *set(names) - {left_out}).returncode == 1
    wrong = [new[0], bench(100, "wrong", correct=False)]
    assert diff(base, wrong, *names, "--accept=wrong").returncode == 1
    assert "did you mean 'slow'?" in refusal(diff(base, new, "--accept=slo"))


def test_a_new_bench_passes_unless_it_fails(diff):
    base = [bench(100), record("skipped", "ported")]
    new = [bench(100), bench(9, "ported"), bench(9, "fresh")]
    done = diff(base, new)
    assert (done.returncode, "1 unchanged, 2 new" in done.stdout) == (0, True)
    assert diff(base, [*new, record("error", "another")]).returncode == 1
    assert diff(base, [*new, {"type": "error", "message": "no device"}]).returncode == 1


def device(description):
    return {"type": "device", "name": "cpu", "description": description}


@pytest.mark.parametrize(
    ("base", "new", "complaint"),
    [
        ([environment(), bench(9)], [environment(cores=64), bench(9)], "cores was '2' and is '64'"),
        ([device("Z80"), bench(9)], [device("6502"), bench(9)], "'Z80' and is '6502'"),
        ([bench(9)], [bench(9, device="cuda")], "'cpu' and is 'cuda'"),
    ],
)
def test_incompatible_environments_are_refused_unless_told(diff, base, new, complaint):
    refused = diff(base, new)
    assert (refused.returncode, refused.stdout) == (2, "")
    assert complaint in refused.stderr
    allowed = diff(base, new, "--ignore-environment")
    assert (allowed.returncode, "1 unchanged" in allowed.stdout) == (0, True)
    assert complaint in allowed.stderr


def test_provenance_is_no_part_of_the_environment(diff):
    later = environment(hostname="b", timestamp="later", revision="f00", run_id="2")
    done = diff([environment(hostname="a"), bench(9)], [later, bench(9)])
    assert (done.returncode, done.stderr) == (0, "")


def test_names_stay_text_in_the_terminal_and_in_markdown(diff):
    base, new = [bench(100, HOSTILE)], [record("error", HOSTILE, message=HOSTILE)]
    text = diff(base, new).stdout
    assert len(text.splitlines()) == 3
    assert not set(text) & set("\x1b\x9b\u202e\x00")

    done = diff(base, new, "--markdown")
    assert done.returncode == 1
    heading, rule, row = done.stdout.splitlines()[2:]
    unescaped = re.sub(r"\\.", "", row.replace("**crashed**", ""))
    assert unescaped.count("|") == heading.count("|") == rule.count("|")
    assert not set(unescaped) & set("<>`*[]\x1b")


def test_a_document_keeps_the_policies_and_the_corpus(tmp_path):
    make_project(tmp_path / "project")
    runner = tmp_path / "runner"
    for name in ("base", "new"):
        counts = record("corpus", total=3, passed=3)
        stream = [START, record("protocol", identity=name), counts, bench(100), DONE]
        runner.write_text(f"#!{sys.executable}\nprint({lines(stream)!r})\n")
        runner.chmod(0o755)
        done = iron(tmp_path / "project", "bench", "-o", f"../{name}.json", IRON_RUNNER=runner)
        assert done.returncode == 0, done.stderr
    assert "its policies changed" in iron(tmp_path, "diff", "base.json", "new.json").stdout
    report = json.loads(iron(tmp_path, "report", "new.json", "-", "--json").stdout)
    assert report["differential"]["corpus"]["total"] == 3
