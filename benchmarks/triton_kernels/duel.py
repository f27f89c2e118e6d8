"""Running each kernel that a program launches on Triton's own back end and on Iron's."""

import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any
from unittest import mock

import torch
from triton.runtime.autotuner import Autotuner
from triton.runtime.jit import JITFunction
from vendors.contest import FLUSH_BYTES, HEAD_START_CYCLES

import iron.triton

ROUNDS = 3
LAUNCHES = 5  # Of each side in a round
TOLERANCE = 2**-5  # Of a tensor's greatest element: a few steps of bf16

Launch = Callable[[], Any]


@dataclass
class Duel:
    kernel: str
    problem: str = ""
    first_calls: tuple[float, float] = (0, 0)  # In seconds: Triton's, and then Iron's
    times: tuple[float, float] = (0, 0)  # In µs

    @property
    def ratio(self) -> float:
        return self.times[0] / self.times[1]


def _tensors(values: Any) -> Iterator[torch.Tensor]:
    for value in values:
        if isinstance(value, tuple):
            yield from _tensors(value)
        elif isinstance(tensor := getattr(value, "base", value), torch.Tensor):
            yield torch.empty(0, dtype=tensor.dtype, device=tensor.device).set_(
                tensor.untyped_storage()
            )


def _error(got: torch.Tensor, want: torch.Tensor) -> float:
    """Return the worst error, as a share of the greatest finite element."""
    if torch.equal(got.view(torch.uint8), want.view(torch.uint8)):
        return 0
    got, want = got.float(), want.float()
    differences = torch.where((got == want) | (got.isnan() & want.isnan()), 0, got - want)
    scale = want.nan_to_num(0, 0, 0).abs().max().clamp(min=1e-30)
    return float((differences.abs().nan_to_num(torch.inf) / scale).max())


def _sides() -> list[Callable[[], AbstractContextManager[Any]]]:
    return [nullcontext, iron.triton.enable]


def _first_call(launch: Launch) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    launch()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def _time(launch: Launch) -> tuple[float, float]:
    flush = torch.empty(FLUSH_BYTES, dtype=torch.uint8, device="cuda")
    spans: list[list[Any]] = [[], []]
    for _ in range(ROUNDS):
        for side, back_end in zip(spans, _sides(), strict=True):
            with back_end():
                torch.cuda._sleep(HEAD_START_CYCLES * LAUNCHES)
                for _ in range(LAUNCHES):
                    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
                    flush.zero_()
                    start.record()
                    launch()
                    end.record()
                    side.append((start, end))
    torch.cuda.synchronize()
    theirs, ours = (statistics.median(1e3 * a.elapsed_time(b) for a, b in side) for side in spans)
    return theirs, ours


def fight(
    name: str, launch: Launch, values: list[Any], alone: AbstractContextManager[Any] | None
) -> Duel:
    """Compare a launch's results, and time it inside `alone`. The tensors are left as they were."""
    tensors = list(_tensors(values))
    before = [tensor.clone() for tensor in tensors]

    def restore() -> None:
        for tensor, saved in zip(tensors, before, strict=True):
            tensor.copy_(saved)

    theirs = _first_call(launch)
    wanted = [tensor.clone() for tensor in tensors]
    restore()
    launch()
    if max(map(_error, tensors, wanted), default=0) > TOLERANCE:
        restore()
        return Duel(name, "has a race: Triton disagrees with itself")
    restore()
    try:
        with iron.triton.enable():
            duel = Duel(name, first_calls=(theirs, _first_call(launch)))
    except Exception as error:
        return Duel(name, f"failed: {error}")
    worst = max(map(_error, tensors, wanted), default=0)
    if worst > TOLERANCE:
        duel.problem = f"differs by {worst:.3g}"
    elif alone is not None:
        with alone:
            duel.times = _time(launch)
    restore()
    return duel


@contextmanager
def duelling(
    report: Callable[[Duel], None], alone: Callable[[], AbstractContextManager[Any]] | None
) -> Iterator[None]:
    """Have each specialisation fight when it is first launched, as Triton's tuner configures it."""
    run, bench = JITFunction.run, Autotuner._bench
    seen = set()

    def bench_alone(*arguments: Any, **keywords: Any) -> Any:
        with mock.patch.object(JITFunction, "run", run):
            return bench(*arguments, **keywords)

    def run_both(kernel: Any, *arguments: Any, grid: Any, warmup: bool, **keywords: Any) -> Any:
        def launch() -> Any:
            return run(kernel, *arguments, grid=grid, warmup=warmup, **keywords)

        values = [*arguments, *keywords.values()]
        key = kernel, *(str(getattr(value, "shape", value)) for value in values)
        if not warmup and key not in seen:
            seen.add(key)
            report(fight(kernel.__name__, launch, values, alone() if alone else None))
        return launch()

    with ExitStack() as stack:
        stack.enter_context(mock.patch.object(JITFunction, "run", run_both))
        stack.enter_context(mock.patch.object(Autotuner, "_bench", bench_alone))
        yield
