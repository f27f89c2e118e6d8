"""Finding the fastest of many callables with Iron's timing loop, in about Triton's time."""

import json
import statistics
from collections.abc import Callable, Sequence

from .. import _core

# A balanced order takes as many blocks as there are callables, so only the best few get one.
_HEAT = {
    "order": "fixed",
    "confidence": "50",
    "exploratory_blocks": "0",
    "min_time_ms": "5",
    "budget_ms": "15",
    "max_blocks": "20",
    "warmup_ms": "2",
}
_FINAL = {"confidence": "90", "min_time_ms": "30", "budget_ms": "100"}
_FINALISTS = 4
_WITHIN_REACH = 1.2


class _Harness:
    def __init__(self, calls: Sequence[Callable[[], object]]) -> None:
        self._calls = calls

    def validate(self, name: str) -> str:
        """Their results have been compared already."""
        return ""

    def repeat(self, name: str, iterations: int) -> None:
        for _ in range(iterations):
            self._calls[int(name)]()


def _contest(
    calls: Sequence[Callable[[], object]], device: str, holds: bool, settings: dict[str, str]
) -> list[list[float]]:
    names = [str(place) for place in range(len(calls))]
    # A GPU that keeps throttling must not stall tuning, so all of its samples count.
    settings = settings | {"preset": "quick", "retake_limit": "3", "retake_pause_ms": "2"}
    stream = _core.run_contest(
        _Harness(calls), names, _core.open_device(device), "autotune", "", "", settings, holds
    )
    samples: list[list[float]] = [[] for _ in calls]
    for record in map(json.loads, stream.split("\n")[:-1]):
        if record["type"] == "observation":
            samples[int(record["implementation"])].append(record["time_us"] / 1e3)
    return samples


def time_all(calls: Sequence[Callable[[], object]], device: str, holds: bool) -> list[list[float]]:
    """Return each one's median, 20th and 80th percentile, in milliseconds, as `do_bench` would.

    Args:
        calls: They queue their work on the default stream, and have run before.
        device: "cpu", "cuda" or the like.
        holds: Whether the stream may be held while they do, since none waits for it.
    """
    samples = _contest(calls, device, holds, _HEAT)
    # A busy machine can spoil most of so few samples, but never makes one shorter.
    least = [min(times) for times in samples]
    ranked = sorted(range(len(calls)), key=least.__getitem__)[:_FINALISTS]
    finalists = [place for place in ranked if least[place] <= _WITHIN_REACH * min(least)]
    final = [samples[place] for place in finalists]
    if len(finalists) > 1:
        final = _contest([calls[place] for place in finalists], device, holds, _FINAL)
    # Clocks drift between the two, so the final only ranks its own, from the best time so far.
    scale = min(least) / min(map(statistics.median, final))
    for place, times in zip(finalists, final, strict=True):
        samples[place] = [scale * time for time in times]
    return [
        [statistics.median(times), times[len(times) // 5], times[len(times) * 4 // 5]]
        for times in map(sorted, samples)
    ]
