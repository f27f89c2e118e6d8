"""--shard, and joining shards by hand. See sources/shards.cpp."""

import json
from xml.etree import ElementTree

import pytest
from conftest import iron, records
from streams import DONE, START, bench, contest, environment, save


def jobs(done, kind):
    return [(each["name"], each["dtype"], each["shape"]) for each in records(done, kind)]


def on_cpu(project, command, *flags):
    return iron(project, command, "--device", "cpu", "--json", *flags)


@pytest.mark.parametrize("count", [1, 2, 3, 7])
def test_shards_cover_the_selection_once(divisible, count):
    whole = jobs(on_cpu(divisible, "test", "--list"), "listed")
    shards = [
        on_cpu(divisible, "test", "--list", "--shard", f"{i + 1}/{count}") for i in range(count)
    ]
    assert [each.returncode for each in shards] == [0] * count
    assert [jobs(each, "listed") for each in shards] == [whole[i::count] for i in range(count)]


def test_shards_merge_into_the_run_that_they_divide(divisible, tmp_path):
    whole = on_cpu(divisible, "test")
    paths = [tmp_path / f"{i}.{'json' if i == 4 else 'jsonl'}" for i in range(1, 7)]
    shards = [
        on_cpu(divisible, "test", "--shard", f"{i}/6", "-o", path)
        for i, path in enumerate(paths, 1)
    ]
    assert [each.returncode for each in shards] == [0, 0, 1, 0, 0, 0]
    assert records(shards[5], "test") == []

    merged = iron(tmp_path, "merge", *reversed(paths), "--junit", "all.xml")
    assert (merged.returncode, merged.stderr) == (1, "4 passed, 1 failed\n")
    for kind in ("start", "test", "counterexample", "done"):
        assert records(merged, kind) == records(whole, kind)
    suites = ElementTree.parse(tmp_path / "all.xml").getroot()
    assert [suites.get(key) for key in ("tests", "failures", "errors")] == ["5", "1", "0"]


def test_a_sweep_and_its_rivals_stay_together_and_any_shard_takes_its_axis(divisible):
    flags = ["--dtypes", "f32", "--axis", "n=2,6", "--shard"]
    first, second = (on_cpu(divisible, "bench", *flags, f"{i}/2") for i in (1, 2))
    assert (first.returncode, second.returncode) == (0, 0)
    assert [name for name, _, _ in jobs(first, "bench")] == ["a", "c sweep", "c sweep"]
    assert len(records(first, "comparison")) == 2
    assert [name for name, _, _ in jobs(second, "bench")] == ["b"]
    misspelt = on_cpu(divisible, "bench", "--dtypes", "f32", "--axis", "m=2", "--shard", "2/2")
    assert misspelt.returncode == 2
    assert "axis named 'm'" in misspelt.stderr


def test_a_crash_is_reported_by_its_own_shard_alone(divisible):
    shards = [on_cpu(divisible, "bench", "--axis", "n=2", "--shard", f"{i}/2") for i in (1, 2)]
    assert [[each["name"] for each in records(one, "error")] for one in shards] == [
        ["b crashes"],
        [],
    ]
    assert [len(records(one, "bench")) for one in shards] == [1, 2]


@pytest.mark.parametrize("text", ["0/2", "3/2", "1/0", "1", "1/2/3", "-1/2", "a/b", ""])
def test_there_is_no_such_shard(tmp_path, text):
    done = iron(tmp_path, "test", "--shard", text)
    assert done.returncode == 2
    assert "--shard takes I/N" in done.stderr


def test_shards_of_different_selections_do_not_merge(divisible, tmp_path):
    on_cpu(divisible, "test", "--shard", "1/2", "-f", "a p", "-o", tmp_path / "a.jsonl")
    on_cpu(divisible, "test", "--shard", "2/2", "-f", "c p", "-o", tmp_path / "b.jsonl")
    done = iron(tmp_path, "merge", "a.jsonl", "b.jsonl")
    assert (done.returncode, done.stdout) == (2, "")
    assert "b.jsonl, line 1: shard 2 is of another run" in done.stderr


def shard(index, count=2, **machine):
    start = START | {"shard": index, "shards": count, "selection": "s", "selected_benches": count}
    results = [bench(100, f"bench {index}", novelty=1), {"type": "novelty"}]
    return [start, environment(**machine), *results, DONE | {"bench_passed": 1}]


def report_of(folder, stream):
    save(folder / "run.jsonl", stream)
    return json.loads(iron(folder, "report", "run.jsonl", "-", "--json").stdout)


def test_joined_shards_are_one_run(tmp_path):
    assert report_of(tmp_path, shard(2) + shard(1))["warnings"] == []
    merged = iron(tmp_path, "merge", "run.jsonl")
    assert merged.returncode == 0
    assert records(merged)[1:-1] == shard(1)[1:-1] + shard(2)[1:-1]
    assert records(merged)[0]["total_benches"] == records(merged)[-1]["bench_passed"] == 2


@pytest.mark.parametrize(
    ("stream", "problem"),
    [
        (shard(2), "Shard 1 of 2 is missing."),
        (shard(2, 4), "Shards 1, 3, 4 of 4 are missing."),
        (shard(1, 10**18), "11, ... of 1000000000000000000 are missing."),
        (shard(1) + shard(2) + shard(2), "Shard 2 of 2 is repeated."),
        (shard(1)[:-1] + shard(2), "Shard 1 of 2 is cut short."),
    ],
)
def test_a_missing_repeated_or_cut_short_shard_is_noticed(tmp_path, stream, problem):
    assert problem in " ".join(report_of(tmp_path, stream)["warnings"])
    assert problem in iron(tmp_path, "diff", "run.jsonl", "run.jsonl").stderr
    merged = iron(tmp_path, "merge", "run.jsonl", "-o", "all.jsonl")
    assert (merged.returncode, problem in merged.stderr) == (2, True)
    assert not (tmp_path / "all.jsonl").exists()


@pytest.mark.parametrize(
    ("stream", "problem"),
    [
        ((shard(1) + shard(2)) * 2, "Every shard is repeated"),
        (shard(1, 1)[:-1], "The run is cut short"),
        (shard(1) + shard(2, 3), "shard 2 of 3, and the first was one of 2"),
        (shard(3), "line 1: there can be no shard 3 of 2"),
        (shard(1)[1:], "line 1: this record is not between a start and a done"),
    ],
)
def test_what_is_not_one_run_does_not_merge(tmp_path, stream, problem):
    done = iron(tmp_path, "merge", save(tmp_path / "run.jsonl", stream))
    assert (done.returncode, done.stdout) == (2, "")
    assert problem in done.stderr


def run_on(median, **machine):
    return [START, environment(**machine), *contest({"iron": median}), DONE]


def test_a_report_pools_only_like_machines(tmp_path):
    def plotted(document):
        plots = [plot for plot in document["plots"] if plot["kind"] == "raw_distribution"]
        return [plot["subject"].split()[-1] for plot in plots]

    alike = report_of(tmp_path, run_on(100, hostname="a") + run_on(100, hostname="b"))
    assert plotted(alike) == ["cpu"]
    unlike = report_of(tmp_path, run_on(100) + run_on(900, cores=64) + run_on(100))
    assert plotted(unlike) == ["cpu", "cpu#2"]
    assert "For cpu#2, cores was '2' and is '64'." in unlike["warnings"][-1]


@pytest.mark.parametrize("name", ["all.jsonl", "all.json"])
def test_a_merged_run_remembers_each_result_s_machine(tmp_path, name):
    stream = shard(1, 3) + shard(2, 3, hardware="6502") + shard(3, 3)
    merged = iron(tmp_path, "merge", save(tmp_path / "run.jsonl", stream), "-o", name)
    assert (merged.returncode, "unlike machines" in merged.stderr) == (0, True)
    document = json.loads(iron(tmp_path, "report", name, "-", "--json").stdout)
    assert [row["device"] for row in document["benches"]] == ["cpu", "cpu#2", "cpu"]


def test_a_diff_compares_each_machine_with_its_like(tmp_path):
    def diff(base, new, *flags):
        paths = save(tmp_path / "base.jsonl", base), save(tmp_path / "new.jsonl", new)
        return iron(tmp_path, "diff", *paths, *flags)

    slow, fast = run_on(900), run_on(100, cores=64)
    assert "2 unchanged" in diff(slow + fast, fast + slow).stdout
    regressed = diff(slow + fast, run_on(200, cores=64) + slow)
    assert (regressed.returncode, "1 slower" in regressed.stdout) == (1, True)

    base, swapped = shard(1) + shard(2, cores=64), shard(1, cores=64) + shard(2)
    refused = diff(base, swapped)
    assert refused.returncode == 2
    assert "bench 1 on cpu: cores was '2' and is '64'" in refused.stderr
    assert "2 unchanged" in diff(base, swapped, "--ignore-environment").stdout
