"""`iron.compare`: its verdicts, the cheats that it catches, and what it saves."""

import time

import numpy as np
import pytest
import torch
from conftest import COMMAND, run

import iron
from iron._validation import Harness


def after(seconds):
    def square(x):
        time.sleep(seconds)
        return x * x

    return square


def test_verdicts_are_shown_saved_and_read_back(tmp_path):
    candidates = {"base": after(0.01), "quick": after(0), "<slow>": after(0.05)}
    x = np.arange(8, dtype=np.float32)
    result = iron.compare(candidates, x, name="square", preset="quick", confirmatory_blocks=12)
    assert result.verdicts == {"quick": "faster", "<slow>": "slower"}
    low, high = result.intervals["<slow>"]
    assert low <= result.speedups["<slow>"] <= high < 1
    assert result.times_us["base"] >= 10_000
    assert [line.split()[-1] for line in str(result).splitlines()[1:]] == [
        "baseline",
        "faster",
        "slower",
    ]
    assert "<svg" in result._repr_html_()
    assert "<slow>" not in result._repr_html_()

    result.save(tmp_path / "run.jsonl")
    run(COMMAND, "report", "run.jsonl", "run.html", cwd=tmp_path)
    assert "quick" in (tmp_path / "run.html").read_text()
    assert "square" in run(COMMAND, "diff", "run.jsonl", "run.jsonl", cwd=tmp_path)


def cached(key, copy):
    kept = {}

    def softmax(x):
        if key(x) not in kept:
            kept[key(x)] = x.softmax(-1)
        return copy(kept[key(x)])

    return softmax


def right_at_first():
    calls = []

    def softmax(x):
        calls.append(None)
        return x.softmax(-1) if len(calls) < 9 else x * 0

    return softmax


def test_what_is_wrong_is_never_timed(device):
    x = torch.randn(4, 4096, device=device)
    before = x.clone()
    buffer = torch.empty_like(x)
    wrong = {
        "zeros": (torch.zeros_like, "differs in"),  # Every element is small.
        "nan": (lambda x: x * float("nan"), "is nan"),
        "shape": (lambda x: x.softmax(-1).flatten(), "has the shape"),
        "dtype": (lambda x: x.softmax(-1).double(), "holds torch.float64"),
        "nothing": (lambda x: None, "NoneType"),
        "raises": (lambda x: 1 / 0, "ZeroDivisionError"),
        "mutates": (lambda x: x.add_(1).softmax(-1), "changes its inputs"),
        "by address": (cached(id, torch.clone), "may keep its result"),
        "by contents": (cached(lambda x: x.sum().item(), lambda y: y), "may keep its result"),
        "at first": (right_at_first(), "differs in"),
    }
    right = {
        "by hand": lambda x: x.exp() / x.exp().sum(-1, keepdim=True),
        "in a buffer": lambda x: torch.softmax(x, -1, out=buffer),
    }
    candidates = {"torch": lambda x: x.softmax(-1), **right}
    result = iron.compare(candidates | {k: v[0] for k, v in wrong.items()}, x, preset="quick")
    assert {name for name, verdict in result.verdicts.items() if verdict == "wrong"} == set(wrong)
    assert set(result.speedups) == set(right)
    assert [name for name in wrong if wrong[name][1] not in result.messages[name]] == []
    assert torch.equal(x, before)


def memoized(function, key):
    kept = {}

    def call(x):
        if key(x) not in kept:
            kept[key(x)] = (x, function(x))
        return kept[key(x)][1].copy()

    return call


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_a_cache_that_goes_by_contents_and_returns_copies_is_wrong(dtype):
    slow = after(0.002)
    candidates = {"base": slow, "same": slow, "kept": memoized(slow, np.ndarray.tobytes)}
    result = iron.compare(candidates, np.arange(64, dtype=dtype), preset="quick")
    assert [name for name, verdict in result.verdicts.items() if verdict == "wrong"] == ["kept"]
    assert "as fast on contents that it has seen before" in result.messages["kept"]


def test_jax_arrays_are_inputs_too():
    jax = pytest.importorskip("jax")
    x = jax.numpy.linspace(0, 1, 64)
    candidates = {
        "jax": lambda x: x * x,
        "iron": lambda x: iron.ops.multiply(x, x),
        "off": lambda x: x * x + 1,
        "kept": memoized(after(0.002), id),
        "deletes": lambda x: (x * x, x.delete())[0],
    }
    result = iron.compare(candidates, x, preset="quick")
    assert set(result.speedups) == {"iron"}
    assert "keeps its results" in result.messages["kept"]
    assert float(x[-1]) == 1


def test_any_inputs_and_results():
    matrix = np.array([[4.0, 1], [1, 3]])

    def factor(m, scale):
        if not np.array_equal(m, m.T):
            raise ValueError("it is not symmetric")
        return {"lower": np.linalg.cholesky(m), "trace": (float(m.trace()) * scale, "text")}

    candidates = {"a": factor, "b": factor, "c": lambda m, scale: factor(m, scale + 0.01)}
    result = iron.compare(candidates, matrix, 2, preset="quick")
    assert result.verdicts["b"] != "wrong"
    assert "result['trace'][0] is 14.0" in result.messages["c"]
    assert iron.compare(candidates, matrix, 2, rtol=0.1, preset="quick").verdicts["c"] != "wrong"


def test_a_list_that_is_sorted_in_place_has_changed():
    candidates = {"sorted": sorted, "in place": lambda x: x.sort() or x, "also": sorted}
    result = iron.compare(candidates, [3, 1, 2], preset="quick")
    assert result.messages["in place"] == "it changes its inputs"
    assert "also" in result.speedups


def test_a_comparison_that_would_mean_nothing_is_refused():
    x = torch.ones(4)
    for candidates, options, message in [
        ({"a": abs}, {}, "two or more"),
        ({"a": abs, "b": 3}, {}, "'b' is 3"),
        ({"a": torch.neg_, "b": abs}, {}, "'a' changes its inputs"),
        ({"a": lambda x: None, "b": abs}, {}, "'a' returns nothing"),
        ({"a": abs, "b": abs}, {"treshold": 3}, "treshold"),
    ]:
        with pytest.raises(iron.UsageError, match=message):
            iron.compare(candidates, x, **options)


def test_ctrl_c_ends_a_comparison():
    def interrupted(x):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        iron.compare({"a": abs, "b": interrupted}, np.ones(1))


def test_a_hold_outlasts_the_work_that_another_stream_may_start_early(monkeypatch):
    held = []

    def stalls_when_held(device, work):
        start = time.monotonic()
        work()
        held.append(time.monotonic() - start)
        return False

    monkeypatch.setattr(iron._core, "stalls_when_held", stalls_when_held)
    x = torch.ones(4)
    harness = Harness({"slow": after(0.03)}, [x], None, None)
    harness.start()
    assert harness.use_gpu(None, x) == []
    assert harness.validate("slow") == ""
    assert min(held[1:]) >= 3 * 0.03
