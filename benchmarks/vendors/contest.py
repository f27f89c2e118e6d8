"""Checking and timing the sides of one row."""

import itertools
import statistics
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch

from vendors.results import Result, Target

ROUNDS = 5
LAUNCHES = 12  # Of each side in a round
FLUSH_BYTES = 256 << 20  # Five times an H100's L2
HEAD_START_CYCLES = 500_000  # For each launch: about 250 µs, more than any side takes to queue one

ONE_ROUNDING = 2**-7  # One step of bf16, as a share of the value

Launch = Callable[[], torch.Tensor]


@dataclass
class Contest:
    """Sides that do the same work. One with several configurations is timed with its fastest."""

    sides: dict[str, Launch | list[Launch]]
    reference: Launch  # In a wider dtype
    tolerance: float
    # A side that does other work has its own reference, and its time is scaled by operations.
    other_work: dict[str, tuple[Launch, float]] = field(default_factory=dict)
    # What a side has written, where that is more than its launch returns.
    outputs: dict[str, Launch] = field(default_factory=dict)
    slowness: int = (
        1  # How many times the usual a side may take to queue its launches, as autograd does
    )


@dataclass(frozen=True)
class Row:
    target: Target
    make: Callable[[], Contest]


def normal(*shape: int, dtype: torch.dtype = torch.bfloat16) -> torch.Tensor:
    return torch.randn(shape, dtype=dtype, device="cuda")


def launch_of(kernel: Any, grid: tuple[int, ...], *tensors: torch.Tensor, **options: int) -> Launch:
    """Return a launch of a Triton kernel, which returns the last of its tensors."""

    def launch() -> torch.Tensor:
        kernel[grid](*tensors, **options)
        return tensors[-1]

    return launch


def compiled(function: Callable[..., torch.Tensor], *tensors: torch.Tensor) -> Launch:
    """Return the function as torch.compile makes it.

    Its first call only compiles. Inductor tunes its kernels as they first run, and that has to wait
    until the other rows have left the GPU.
    """

    def inductor_later(graph: Any, examples: Any) -> Callable[..., Any]:
        first = [graph]
        optimised = torch._dynamo.lookup_backend("inductor")(graph, examples)
        return lambda *arguments: (first.pop() if first else optimised)(*arguments)

    made = torch.compile(function, backend=inductor_later, dynamic=False, fullgraph=True)
    return lambda: made(*tensors)


def tuned_alone(launch: Launch) -> Launch:
    """Skip the call that warms it up, for a side that tunes itself and so needs the GPU alone."""
    calls = itertools.count()
    return lambda: launch() if next(calls) else torch.empty(0)


def error_of(got: torch.Tensor, want: torch.Tensor) -> float:
    """Return the worst error, as a share of its element or, if that is less, of its row's RMS."""
    want = torch.atleast_1d(want)
    scale = torch.maximum(want.abs(), want.square().mean(-1, keepdim=True).sqrt())
    return float(((got.reshape(want.shape) - want).abs() / scale).max())


def warm_up(contest: Contest, result: Result) -> dict[str, list[Launch]]:
    """Compile each side by launching it, and return those that work."""
    ready = {}
    for side, given in contest.sides.items():
        launches = given if isinstance(given, list) else [given]
        try:
            for launch in launches:
                launch()
            torch.cuda.synchronize()
            ready[side] = launches
        except Exception as error:
            result.problems.append(f"{side} failed: {error}")
    return ready


def _round(launches: list[Launch], count: int, flush: Launch, slowness: int = 1) -> list[float]:
    """Return the median µs of each. They take turns, in an order that rotates."""
    # With the GPU held back while the host queues everything, no time includes Python's.
    torch.cuda._sleep(HEAD_START_CYCLES * slowness * count * len(launches))
    spans: list[list[Any]] = [[] for _ in launches]
    for turn in range(count):
        for step in range(len(launches)):
            place = (turn + step) % len(launches)
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            flush()
            start.record()
            launches[place]()
            end.record()
            spans[place].append((start, end))
    torch.cuda.synchronize()
    return [statistics.median(1e3 * a.elapsed_time(b) for a, b in each) for each in spans]


def measure(
    contest: Contest, ready: dict[str, list[Launch]], result: Result, clean_l2: bool
) -> None:
    """Time the sides, and keep the times of those whose outputs are then right."""
    filler = torch.empty(FLUSH_BYTES // 4, dtype=torch.int32, device="cuda")
    flush = filler.max if clean_l2 else filler.zero_
    chosen = {}
    for side, launches in ready.items():
        for launch in launches:
            launch()
        times = _round(launches, 7, flush) if len(launches) > 1 else [0.0]
        chosen[side] = launches[times.index(min(times))]
    rounds = [
        _round(list(chosen.values()), LAUNCHES, flush, contest.slowness) for _ in range(ROUNDS)
    ]

    want = contest.reference()
    for place, (side, launch) in enumerate(chosen.items()):
        reference, share = contest.other_work.get(side, (lambda: want, 1.0))
        poisoned = launch()
        poisoned.fill_(float("nan") if poisoned.is_floating_point() else 1)
        got = launch()
        error = error_of(contest.outputs[side]() if side in contest.outputs else got, reference())
        if error <= contest.tolerance:
            result.rounds[side] = [share * each[place] for each in rounds]
        else:
            result.problems.append(f"{side} is wrong by {error:.3g}, past {contest.tolerance:.3g}")
