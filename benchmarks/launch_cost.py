"""Time what a launch costs the host, with the installed `iron` package, beside Triton and PyTorch.

Exits 1 if a floor is missed, or if a result is wrong.
"""

import statistics
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

import torch
from vendors.triton_streaming import shift

import iron

ROUNDS = 31
CALLS = 200  # Too few to fill the driver's queue, which would make a call wait for the GPU


def microseconds(call: Callable[[], object], through_iron: bool = False) -> float:
    torch.cuda.synchronize()
    with iron.triton.enable() if through_iron else nullcontext():
        start = time.perf_counter()
        for _ in range(CALLS):
            call()
        return (time.perf_counter() - start) / CALLS * 1e6


def holds(work: str, peer: Callable[[], object], ours: Callable[[], object], floor: float) -> bool:
    rounds = [(microseconds(peer), microseconds(ours, through_iron=True)) for _ in range(ROUNDS)]
    theirs, own = map(statistics.median, zip(*rounds, strict=True))
    ratio = statistics.median(a / b for a, b in rounds)
    print(f"{work}: peer {theirs:.1f} µs, Iron {own:.1f} µs, ratio {ratio:.2f}, floor {floor}")
    return ratio >= floor


def main() -> int:
    kernels = iron.load(Path(__file__).with_suffix(".cu"))
    x, by_triton, by_iron, by_back_end = torch.randn(4, 256, device="cuda")
    verdicts = [
        holds(
            "A loaded kernel, beside Triton's",
            lambda: shift[(4,)](x, by_triton, 1.5, 256),
            lambda: kernels.shift[4, 64](x, by_iron, 1.5, 256),
            2,
        ),
        holds(
            "A Triton kernel, beside Triton's own back end",
            lambda: shift[(4,)](x, by_triton, 1.5, 256),
            lambda: shift[(4,)](x, by_back_end, 1.5, 256),
            1,
        ),
        holds("add, beside PyTorch's", lambda: torch.add(x, x), lambda: iron.ops.add(x, x), 0.7),
    ]
    torch.testing.assert_close(
        [by_triton, by_iron, by_back_end, iron.ops.add(x, x)], [x + 1.5] * 3 + [x + x]
    )
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
