"""What `iron report` shows of a tuning run."""

import json
import random

import pytest
from pages import Tags, plot, points
from streams import DONE, HOSTILE, START, candidate, observations, tuned, tuning


def series(one, name):
    return [point for own in one["series"] if own["name"] == name for point in own["points"]]


def cells(heatmap):
    columns, rows = heatmap["x"]["categories"], heatmap["y"]["categories"]
    return {
        (rows[int(cell["y"])], columns[int(cell["x"])]): cell["value"]
        for cell in points(heatmap, "cells")
    }


def test_the_winner_leads_with_its_gain_and_interval(report):
    document = report([START, *tuning(), DONE], "--json")
    assert document["speed"] == "Tuning made blur 2.50× as fast"  # noqa: RUF001
    assert document["correctness"] == "1 candidate was rejected"
    (row,) = document["tunings"]
    assert row["candidate"] == "depth=2,order=0,rows=64"
    assert row["baseline"] == "depth=1,order=0,rows=16"
    assert (row["ci_low"], row["ci_high"], row["tried"], row["rejected"]) == (2.45, 2.55, 61, 1)
    assert "a 99% interval from 60 pairs" in report(tuning())


def test_the_heat_map_is_over_the_two_parameters_that_matter_most(report):
    heatmap = plot(report(tuning(), "--json"), "heatmap")
    assert (heatmap["y"]["label"], heatmap["x"]["label"]) == ("rows", "depth")
    assert heatmap["y"]["categories"] == ["16", "32", "64", "128"]
    shares = cells(heatmap)
    assert [shares["64", "2"], shares["16", "1"], shares["128", "1"]] == [100, 40, 10]
    rough = next(own for own in heatmap["series"] if own["tone"] == "neutral")
    assert {cell["y"] for cell in rough["points"]} == {3}


def test_the_frontier_and_the_best_so_far_use_only_full_times(report):
    tried = [(100, 50, "ok"), (250, 1, "slow"), (80, 90, "ok"), (90, 95, "ok"), (60, 70, "ok")]
    records = [
        candidate({"x": x}, time_us, outcome, memory_bytes=size)
        for x, (time_us, size, outcome) in enumerate(
            [*tried, (None, 0, "invalid"), (999, 0, "slow")]
        )
    ]
    document = report(records, "--json")
    pareto = plot(document, "pareto")
    assert [(one["x"], one["y"]) for one in series(pareto, "frontier")] == [(70, 60), (50, 100)]
    assert [one["y"] for one in series(pareto, "dropped early")] == [250]
    assert "1 is too slow to show" in pareto["caption"]
    steps = [(one["x"], one["y"]) for one in series(plot(document, "progress"), "best")]
    assert steps == [(1, 100), (3, 100), (3, 80), (5, 80), (5, 60), (7, 60)]
    shares = cells(plot(document, "heatmap"))
    assert (len(shares), shares["0", "speed"]) == (6, 60)


@pytest.mark.parametrize("outcome", ["invalid", "wrong", "crashed", "timeout", "fault"])
@pytest.mark.parametrize("where", ["later", "earlier", "another shape", "another dtype"])
def test_a_rejected_candidate_is_listed_and_enters_no_plot(report, outcome, where):
    cheat = candidate({"x": 9}, 1.25)
    place = {"another shape": {"shape": "7"}, "another dtype": {"dtype": "f16"}}.get(where, {})
    rejection = candidate({"x": 9}, None, outcome, message="it skips the edge", **place)
    pair = [rejection, cheat] if where == "earlier" else [cheat, rejection]
    document = report([candidate({"x": 0}, 100), candidate({"x": 1}, 80), *pair], "--json")
    stands = where == "another dtype" or (where, outcome) == ("another shape", "invalid")
    assert ("1.25" in json.dumps(document["plots"])) == stands
    assert document["tunings"][0]["candidate"] == ("x=9" if stands else "x=1")
    (entry,) = document["differential"]["rejected"]
    assert [entry["implementation"], entry["kind"]] == ["x=9", outcome]
    assert entry["message"] == "it skips the edge"


def test_a_winner_that_is_rejected_later_loses_its_gain_and_its_samples(report):
    records = [
        candidate({"x": 9}, 1.25),
        *observations("default", [100] * 10, "blur"),
        *observations("x=9", [1.25] * 10, "blur"),
        tuned({"x": 9}, {"x": 0}, 80),
    ]
    assert "1.25" in json.dumps(report(records, "--json")["plots"])
    document = report([*records, candidate({"x": 9}, None, "wrong", shape="7")], "--json")
    assert "1.25" not in json.dumps(document["plots"])
    assert (document["tunings"][0]["verdict"], document["tunings"][0]["speedup"]) == ("wrong", None)


def test_a_killed_run_claims_no_gain(report):
    document = report([START, *tuning()[:30]], "--json")
    assert document["speed"] == "No winner was confirmed"
    assert document["correctness"] == "The run did not finish"
    assert (document["tunings"][0]["verdict"], document["tunings"][0]["speedup"]) == (
        "unfinished",
        None,
    )
    assert [one["kind"] for one in document["plots"]] == ["heatmap", "pareto", "progress"]
    assert not series(plot(document, "pareto"), "winner")


def test_a_default_that_stands_says_so(report):
    records = [candidate({"x": 0}, 100), tuned({"x": 0}, {"x": 0}, 1, message="x=1 fell short")]
    document = report(records, "--json")
    assert (document["speed"], document["plots"]) == ("Nothing was shown to beat the default", [])
    assert "x=1 fell short" in report(records)


def test_thousands_of_candidates_make_a_small_page(report):
    generator = random.Random(0)
    records = [
        candidate({"a": a, "b": b}, 10 + a + b + generator.random(), memory_bytes=9999 - a - b)
        if (a + b) % 4
        else candidate({"a": a, "b": b}, None, "invalid", message=f"{a} is too large")
        for a in range(100)
        for b in range(100)
    ]
    document = report(records, "--json")
    assert max(len(own["points"]) for one in document["plots"] for own in one["series"]) <= 200
    assert max(cells(plot(document, "heatmap")).values()) == 100
    assert sum(entry["count"] for entry in document["differential"]["rejected"]) == 2500
    assert len(report(records)) < 300_000


def test_names_add_no_markup(report):
    assert Tags(report(tuning(HOSTILE, HOSTILE))).seen == Tags(report(tuning())).seen
