"""How benchmarks/versus_vendors.py judges and shows times, which needs no GPU."""

from xml.etree import ElementTree

from conftest import REPOSITORY


def test_a_row_is_judged_against_its_peer_and_drawn(monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY / "benchmarks")
    from vendors.plot import plot
    from vendors.results import IRON, Result, Target, table

    times = {"Triton": [80, 90, 100], "cuBLAS": [120, 120, 120], IRON: [100, 100, 100]}
    results = [
        Result(Target("fastest", "a < b", 0.95), times),
        Result(Target("named", "", 0.9, "cuBLAS"), times),
        Result(Target("wrong", "", 0.5), times, ["eager is wrong"]),
        Result(Target("absent", "", 0.5, "cuDNN"), times),
    ]
    assert [result.passed for result in results] == [False, True, False, False]
    assert table(results).splitlines()[2:] == [
        "| `fastest` | a < b | **90.0** | 120.0 | 100.0 | 0.900, **missed** | 0.95 |",
        "| `named` |  | 90.0 | **120.0** | 100.0 | 1.200 | 0.90 |",
        "| `wrong` |  | **90.0** | 120.0 | 100.0 | **failed** | 0.50 |",
        "| `absent` |  | 90.0 | 120.0 | 100.0 | **failed** | 0.50 |",
    ]
    words = set(ElementTree.fromstring(plot(results, "a GPU")).itertext())
    assert {"a < b", "0.90 of Triton", "1.20 of cuBLAS", "failed"} <= words
