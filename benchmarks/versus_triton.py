"""Time unchanged Triton kernels through Iron and through Triton. Exits 1 if a floor is missed."""

import os
import statistics
import sys
import tempfile
from collections.abc import Callable
from contextlib import nullcontext

from triton_kernels import liger, products
from triton_kernels.duel import Duel, duelling

MEAN_FLOOR = 0.95
FIRST_CALL_FLOOR = 0.7
CACHED_SECONDS = 0.05  # A call that Triton makes in less is of a kernel that it has compiled


def duels_in(program: Callable[[], None]) -> list[Duel]:
    duels: list[Duel] = []
    with duelling(duels.append, nullcontext):
        program()
    return duels


def holds(what: str, ratio: float, floor: float | None) -> bool:
    is_met = floor is None or ratio >= floor
    bound = "" if floor is None else f"  floor {floor}{'' if is_met else ', MISSED'}"
    print(f"{what:<80}{ratio:6.2f}{bound}", flush=True)
    return is_met


def report(duel: Duel, floor: float | None = None) -> bool:
    if duel.problem:
        print(f"{duel.kernel}: {duel.problem}", flush=True)
        return False
    return holds(f"{duel.kernel:<56}{duel.times[0]:10.1f}{duel.times[1]:10.1f}", duel.ratio, floor)


def best_of(name: str, duels: list[Duel]) -> Duel:
    """Give each side its own fastest configuration."""
    if wrong := [duel for duel in duels if duel.problem]:
        return Duel(name, wrong[0].problem)
    theirs, ours = (min(duel.times[side] for duel in duels) for side in range(2))
    return Duel(name, times=(theirs, ours))


def main() -> int:
    print(f"{'Times in µs':<56}{'Triton':>10}{'Iron':>10}{'Ratio':>10}")
    duels, verdicts = [], []
    for name, (program, floor) in products.PROGRAMS.items():
        configurations = duels_in(program)
        duels += configurations
        verdicts.append(report(best_of(name, configurations), floor))

    ratios = []
    for name, program in liger.PROGRAMS.items():
        for duel in duels_in(program):
            duel.kernel = f"{name}: {duel.kernel}"[:55]
            duels.append(duel)
            verdicts.append(report(duel))
            ratios += [] if duel.problem else [duel.ratio]
    verdicts.append(holds("Liger, geometric mean", statistics.geometric_mean(ratios), MEAN_FLOOR))

    calls = [duel.first_calls for duel in duels[1:]]  # The very first also starts each side up.
    quotient = statistics.median(theirs / ours for theirs, ours in calls if theirs > CACHED_SECONDS)
    verdicts.append(holds("First call, median", quotient, FIRST_CALL_FLOOR))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(TRITON_CACHE_DIR=cache, XDG_CACHE_HOME=cache, CUDA_CACHE_DISABLE="1")
        sys.exit(main())
