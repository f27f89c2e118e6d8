"""What `iron report` shows, and what it leaves out."""

import json
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import IRON, iron
from pages import Tags, plot, points
from streams import (
    DONE,
    HOSTILE,
    START,
    bench,
    comparison,
    contest,
    every_kind,
    lines,
    observations,
    record,
    scattered,
)

KINDS = [
    *("scaling", "raw_distribution", "block_order", "intervals", "outliers"),
    *("change_points", "heatmap", "pareto", "roofline"),
]
OUTCOMES = [
    *("value", "raised_flags", "unsupported", "parse_failure"),
    *("trapped", "aborted", "timeout", "expected_difference"),
]


def test_a_run_gets_every_kind_of_plot(report):
    document = report(every_kind(), "--json")
    assert (document["schema_version"], document["run_id"]) == ("iron-plot/1", "run-7")
    assert {one["kind"] for one in document["plots"]} == set(KINDS)
    assert all(document["differential"][key] for key in ("mismatches", "findings", "flags"))
    assert all(document["differential"][key] for key in ("counterexamples", "capabilities"))
    assert document["differential"]["corpus"]["total"] == 5


@pytest.mark.parametrize("kind", KINDS)
def test_each_plot_is_an_svg_whose_names_stay_text(report, kind):
    svg = ElementTree.fromstring(report(every_kind(HOSTILE, HOSTILE), "--svg", kind))
    assert svg.get("data-kind") == kind
    allowed = {"svg", "title", "desc", "style", "g", "text", "path", "rect", "circle"}
    assert {element.tag.split("}")[1] for element in svg.iter()} <= allowed


def test_names_add_no_markup_to_the_page(report):
    page = report(every_kind(HOSTILE, HOSTILE))
    assert Tags(page).seen == Tags(report(every_kind())).seen
    assert "&lt;img src=x" in page
    assert not set(page) & set("\x1b\x9b\u202e\x00")
    assert not any(word in page for word in ("<script", "<link", "url(", "http:", "https:"))


def test_a_wrong_implementation_is_shown_but_never_plotted_or_ranked(report):
    document = report(every_kind(), "--json")
    assert document["speed"] == "tiled is 2.00× as fast as iron"  # noqa: RUF001
    assert document["correctness"] == "1 wrong result, 1 finding, 1 error"
    assert "cheat" not in json.dumps(document["plots"])
    last = document["comparisons"][-1]
    assert (last["candidate"], last["verdict"], last["speedup"]) == ("cheat", "wrong", None)


@pytest.mark.parametrize(
    "fault",
    [
        record("validation", implementation="iron", passed=False),
        bench(100, correct=False),
        record("finding", kind="out-of-bounds"),
    ],
)
def test_a_fault_in_the_baseline_or_in_nobody_named_spoils_the_ranking(report, fault):
    document = report([*contest({"iron": 100, "tiled": 50}), fault], "--json")
    assert document["speed"] == "Nothing can be ranked"
    assert document["benches"][0]["median_us"] is None
    assert '"iron"' not in json.dumps(document["plots"])


def test_the_headline_names_the_winner(report):
    def headline(*records):
        return report([START, *records, DONE], "--json")["speed"]

    assert headline(comparison("naive", 0.25, "slower")).startswith("iron is 4.00")
    assert headline(comparison("new", 2, "faster") | {"speedup": None}) == "new is faster than iron"
    assert headline(comparison("same", 1.01, "inconclusive")) == "No clear winner"
    assert headline(bench(1), bench(2, "other")) == "2 benches timed, and none compared"


def test_an_interval_is_the_winner_s_and_its_ends_differ(report):
    page = report([comparison("naive", 0.5, "slower", ci_low=0.4995, ci_high=0.5005)])
    assert "1.998× to 2.002×, a 99% interval from 60 pairs" in page  # noqa: RUF001


def test_only_a_checked_and_finished_run_is_called_right(report):
    def verdict(*records):
        return report([START, *records], "--json")["correctness"]

    assert verdict(bench(1), DONE) == "Nothing was wrong"
    assert verdict(bench(1, correct=None), DONE) == "No output was checked"
    assert verdict(bench(1)) == "The run did not finish"
    assert verdict(record("test", passed=False), DONE) == "1 wrong result"


def test_only_valid_confirmatory_samples_are_plotted(report):
    times = scattered(100, spread=0.1)
    others = observations("iron", [1] * 90, phase="exploratory")
    others += observations("iron", [9000] * 80, valid=False, reason="throttled")
    document = report([*others, *observations("iron", times)], "--json")
    distribution = plot(document, "raw_distribution")
    assert [point["x"] for point in points(distribution, "cloud")] == sorted(times)
    (box,) = points(distribution, "boxes")
    assert [box["low"], box["x"], box["high"]] == pytest.approx(np.percentile(times, [25, 50, 75]))
    counts = {"confirmatory": 60, "exploratory": 90, "invalid": 80}
    assert document["differential"]["observations"] == counts


@pytest.mark.parametrize(("policy", "slowest"), [("report", 500), ("tukey", 119), ("mad", 119)])
def test_the_outlier_policy_is_only_a_view(report, policy, slowest):
    protocol = record("protocol", settings={"outliers": policy})
    document = report([protocol, *observations("iron", [*range(100, 120), 500])], "--json")
    assert (
        max(point["x"] for point in points(plot(document, "raw_distribution"), "cloud")) == slowest
    )
    assert [point["x"] for point in points(plot(document, "outliers"), "rings")] == [20]


def test_a_lasting_shift_is_a_change_point_and_noise_is_not(report):
    def levels(times):
        document = report(observations("iron", times), "--json")
        return points(plot(document, "change_points"), "line")[::2]

    first, second = levels(scattered(100, count=120) + scattered(110, count=168))
    assert (second["x"], second["y"] / first["y"]) == pytest.approx((120, 1.1), rel=0.01)
    for seed in range(10):
        spiky = scattered(100, spread=0.1, count=300, seed=seed)
        spiky[50] = 5000
        assert len(levels(spiky)) == 1


def test_a_sweep_that_changes_hands_twice_is_no_crossover(report):
    sweep = record("crossover", shape="", baseline="iron", candidate="tiled", trend="non_monotonic")
    caption = plot(report([*every_kind(), sweep], "--json"), "scaling")["caption"]
    assert "no crossover" in caption


def test_regressions_against_the_other_checkout_lead(report):
    def against(name, speedup, candidate="iron"):
        verdict = "faster" if speedup > 1 else "slower"
        return [comparison(candidate, speedup, verdict, name, baseline="against"), bench(9, name)]

    harmless = [*against("gain", 9), *against("rival", 0.1, "tiled")]
    assert report(harmless, "--json")["correctness"] == "Nothing was wrong"
    records = [*harmless, *against("worst", 0.25), *against("bad", 0.5)]
    document = report(records, "--json")
    assert document["speed"] == "2 regressions against the other checkout"
    assert document["correctness"] == "2 regressions"
    assert "4.00× as slow. On worst" in report(records)  # noqa: RUF001


def test_a_gate_that_was_too_noisy_is_not_called_fine(report):
    def noisy(low):
        return [comparison("iron", 1, "inconclusive", baseline="against", ci_low=low), bench(9)]

    assert report(noisy(0.45), "--json")["correctness"] == "1 bench was too noisy"
    assert report(noisy(0.55), "--json")["correctness"] == "Nothing was wrong"


@pytest.mark.parametrize("step", [1, -1])
def test_crashes_and_tests_count_among_the_outcomes_once_each(report, step):
    def failed(kind, name, outcome="value"):
        return record(kind, name, implementation="iron", outcome=outcome, passed=False)

    records = [
        *(failed(kind, "crash", "aborted") for kind in ("counterexample", "error", "test")),
        *(failed(kind, "hang", "timeout") for kind in ("counterexample", "error")),
        *(failed(kind, "throw", "trapped") for kind in ("validation", "counterexample")),
        *(failed(kind, "property") for kind in ("counterexample", "test")),
        *(failed(kind, "uncompiled") for kind in ("error", "test")),
        failed("test", "wrong"),
        record("test", "good", passed=True),
    ]
    counts = report(records[::step], "--json")["differential"]["outcomes"]
    assert counts == dict.fromkeys(OUTCOMES, 0) | {
        "value": 3,
        "trapped": 1,
        "aborted": 1,
        "timeout": 1,
    }


def test_the_eight_outcomes_stay_distinct(report):
    records = [
        record("validation", implementation="iron", outcome=outcome, passed=index in (0, 1, 2, 7))
        for index, outcome in enumerate(OUTCOMES)
        for _ in range(index + 1)
    ]
    seen = report(records, "--json")["differential"]
    assert seen["outcomes"] == {outcome: index + 1 for index, outcome in enumerate(OUTCOMES)}
    assert [one["kind"] for one in seen["mismatches"]] == OUTCOMES[3:7]
    for key, outcome in ("flags", 1), ("capabilities", 2), ("expected_differences", 7):
        assert [one["kind"] for one in seen[key]] == [OUTCOMES[outcome]]


def test_degenerate_numbers_draw_no_nonsense(report):
    records = observations("iron", [5, 5, 0, -1, 1e308, None]) + observations("far", [1e-11, 1e17])
    records += [comparison("far", 0, "faster"), comparison("up", 1e17, "faster", threshold=99.99)]
    records += [bench(0, iron_gbps=0, gflops=1), {"type": "roofline", "gbps": 0, "gflops": 0}]
    page = report(records)
    assert "raw_distribution" in page
    assert not any(word in page for word in ("nan", "inf ", 'inf"', "inf%"))


def test_the_page_stays_small_and_says_what_it_left_out(report):
    names = [f"{index}{'<' * 300}" for index in range(1500)]
    records = [record("test", name, passed=False, message="&" * 3000) for name in names]
    for name in names:
        records += [*observations("iron", [1, 2], name), comparison("x", 2, "faster", name)]
    page = report(records)
    assert len(page.encode()) < 5e6
    assert "more would not fit" in page


def test_a_filter_selects_by_name(report):
    document = report([bench(1, "norm/rms"), bench(2, "unary/exp")], "--json", "-f", "exp")
    assert [row["name"] for row in document["benches"]] == ["unary/exp"]


def test_pipes_and_files_get_the_same_page(tmp_path, report):
    page = report(every_kind())
    assert iron(tmp_path, "report", "run.jsonl", "new/page.html").returncode == 0
    assert (tmp_path / "new/page.html").read_text() == page
    command = [IRON, "report", "-", "-"]
    piped = subprocess.run(command, input=lines(every_kind()), capture_output=True, text=True)
    assert piped.stdout == page


def test_a_real_run_gives_the_same_benches_from_either_format(starter, tmp_path):
    for name in ("run.jsonl", "run.json"):
        flags = ["-f", "norm/rms", "--device", "cpu", "-o", tmp_path / name]
        assert iron(starter, "bench", *flags).returncode == 0
        document = json.loads(iron(tmp_path, "report", name, "-", "--json").stdout)
        assert [row["dtype"] for row in document["benches"]] == ["f32", "f16", "bf16"]
        assert all(row["median_us"] > 0 for row in document["benches"])
        assert iron(tmp_path, "diff", name, name).stdout.count("+0.0%") == 3
