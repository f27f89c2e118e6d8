"""Timing callables against each other, and only counting those that are right."""

import contextlib
import html
import json
import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal

from . import _arrays, _core
from ._errors import UsageError
from ._validation import Harness

Verdict = Literal["faster", "slower", "equivalent", "inconclusive", "wrong"]


class Comparison:
    """What `iron.compare` found. It prints as a table, and a notebook adds a plot.

    Attributes:
        baseline: The name of the first callable.
        verdicts: For each of the others.
        speedups: The baseline's time over each one's, for those that were timed.
        intervals: The confidence interval of each speed-up.
        times_us: The median time of a call, for the baseline too.
        messages: Why one is wrong, or has no verdict.
        notes: What to know about how they were measured.
    """

    def __init__(self, baseline: str, stream: str, notes: list[str]) -> None:
        self.baseline, self._stream, self.notes = baseline, stream, notes
        self.verdicts: dict[str, Verdict] = {}
        self.speedups: dict[str, float] = {}
        self.intervals: dict[str, tuple[float, float]] = {}
        self.times_us: dict[str, float] = {}
        self.messages: dict[str, str] = {}
        for record in map(json.loads, stream.split("\n")[:-1]):
            if record["type"] == "comparison":
                self._take(record)
            elif record["type"] == "bench" and record.get("median_us") is not None:
                self.times_us[baseline] = record["median_us"]
            elif record["type"] == "validation" and not record["passed"]:
                self.messages.setdefault(record["implementation"], record["message"])

    def _take(self, record: Mapping[str, Any]) -> None:
        name = record["candidate"]
        self.verdicts[name] = record["verdict"]
        if record.get("message"):
            self.messages.setdefault(name, record["message"])
        if record.get("speedup") is not None:
            self.speedups[name] = record["speedup"]
            self.times_us[name] = record["candidate_us"]
        if record.get("ci_low") is not None and record.get("ci_high") is not None:
            self.intervals[name] = (record["ci_low"], record["ci_high"])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write every sample, as a stream that `iron report` and `iron diff` read."""
        Path(path).write_text(self._stream, "utf-8")

    def __repr__(self) -> str:
        rows = [("", "time", "speed-up", "interval", "verdict")]
        for name in (self.baseline, *self.verdicts):
            verdict = self.verdicts.get(name, "baseline")
            rows.append(
                (
                    name,
                    f"{self.times_us[name]:,.2f} us" if name in self.times_us else "",
                    f"{self.speedups[name]:.3f}x" if name in self.speedups else "",
                    "{:.3f} to {:.3f}".format(*self.intervals[name])
                    if name in self.intervals
                    else "",
                    f"{verdict}: {self.messages[name]}" if name in self.messages else verdict,
                )
            )
        widths = [max(len(row[column]) for row in rows) for column in range(4)]
        lines = [
            "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:4], widths[1:]), row[4]])
            for row in rows
        ]
        return "\n".join([*lines, *self.notes])

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>{_core.plot_svg(self._stream)}"


def _on_default_stream(tensor: Any, stack: contextlib.ExitStack) -> None:
    """Iron times and holds a GPU's default stream, so make that the current one."""
    library = _arrays.library_of(tensor)
    if library == "torch":
        cuda = sys.modules["torch"].cuda
        cuda.synchronize(tensor.device)
        stack.enter_context(cuda.device(tensor.device))
        stack.enter_context(cuda.stream(cuda.default_stream(tensor.device)))
    else:
        stack.enter_context(tensor.device).synchronize()
        stack.enter_context(sys.modules["cupy"].cuda.Stream.null)


def compare(
    candidates: Mapping[str, Callable[..., Any]],
    *inputs: Any,
    name: str = "compare",
    rtol: float | None = None,
    atol: float | None = None,
    **settings: object,
) -> Comparison:
    """Check and time callables on the same inputs. The first is the baseline and the oracle.

    Each is called as `f(*inputs)`, on copies of the tensors, and returns tensors or numbers, alone
    or in tuples, lists and dicts. They are timed in alternation, and one is "faster" only if its
    whole confidence interval says so. One is "wrong" if it raises, gives another result, changes
    its inputs, keeps an earlier result, or leaves work on another stream.

    If the inputs or results are on a GPU, only its time counts: the stream is held while Python
    queues work.

    Args:
        candidates: Two or more, by name.
        inputs: Tensors from PyTorch, NumPy, JAX or CuPy, and anything else.
        name: What a saved run calls the bench.
        rtol: A float may be off by `atol + rtol * abs(expected)`. The default goes by dtype.
        atol: By default, `rtol` times the median magnitude of the expected elements that are not 0.
        settings: Those of Iron's measurement, such as `preset="quick"` or `threshold=5`.
    """
    if not isinstance(candidates, Mapping) or len(candidates) < 2:
        raise UsageError("compare takes a dict of two or more callables, the baseline first")
    for key, candidate in candidates.items():
        if not isinstance(key, str) or not callable(candidate):
            raise UsageError(f"compare takes callables by name, and {key!r} is {candidate!r}")
    harness = Harness(candidates, inputs, rtol, atol)
    tensors = harness.originals
    harness.start()
    on_gpu = harness.on_gpu()
    first = on_gpu[0] if on_gpu else None
    notes = []
    if not all(map(_arrays.is_writable, on_gpu)):
        first, harness.is_timed_by_host = None, True
        notes.append("Python's time is counted, since only PyTorch's and CuPy's streams are held.")
    with contextlib.ExitStack() as stack:
        if first is None:
            device = _core.open_device("cpu")
        else:
            device = _core.open_device(f"cuda:{_arrays.gpu_of(first)}")
            _on_default_stream(first, stack)
        waiting = [] if first is None else harness.use_gpu(device, first)
        harness.find_caches()
        if waiting:
            notes.append(f"Python's time is counted, since {waiting[0]} waits for the GPU.")
        stream = _core.run_contest(
            harness,
            list(candidates),
            device,
            name,
            _arrays.dtype_name(tensors[0]) if tensors else "",
            "x".join(map(str, tensors[0].shape)) if tensors else "",
            {
                key: str(value).lower() if isinstance(value, bool) else str(value)
                for key, value in settings.items()
            },
            not waiting,
        )
    return Comparison(next(iter(candidates)), stream, notes)
