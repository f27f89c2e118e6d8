"""Time the one-element-a-thread exp beside PyTorch's, on one GPU. Exits 1 if a floor is missed."""

import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from triton import cdiv
from triton.testing import do_bench

import iron

FLOOR = 0.95
ROUNDS = 5
ELEMENTS = 64 << 20
DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16}


@dataclass(frozen=True)
class Case:
    name: str
    guarded: bool = True
    length: int = ELEMENTS
    input_offset: int = 0
    output_offset: int = 0


CASES = [
    Case("plain", guarded=False),
    Case("guarded, odd length", length=ELEMENTS - 3),
    Case("both offset by 1", length=ELEMENTS - 3, input_offset=1, output_offset=1),
    Case("input offset by 1", length=ELEMENTS - 3, input_offset=1),
]


def microseconds(launch: Callable[[], object]) -> float:
    """Return the median of event-timed launches, with the L2 flushed before each."""
    return 1e3 * float(do_bench(launch, warmup=10, rep=50, return_mode="median"))


def contest(kernels: iron.Kernels, dtype: str, case: Case) -> bool:
    storage = torch.empty(2, ELEMENTS, dtype=DTYPES[dtype], device="cuda")
    x = storage[0, case.input_offset :][: case.length].uniform_(-1, 1)
    out = storage[1, case.output_offset :][: case.length].fill_(float("nan"))
    kernel = kernels.guarded_exp if case.guarded else kernels.plain_exp

    def by_iron() -> None:
        kernel[cdiv(case.length, 256), 256](x, out, case.length)

    by_iron()
    torch.testing.assert_close(out, torch.exp(x))

    sides: dict[str, Callable[[], object]] = {
        "iron": by_iron,
        "eager": lambda: torch.exp(x, out=out),
    }
    # A compiled function allocates its own output, so it cannot do the work of the offset cases.
    if case.input_offset == 0:
        compiled = torch.compile(lambda tensor: torch.exp(tensor), dynamic=False)
        sides["compiled"] = lambda: compiled(x)
    rounds = [{name: microseconds(launch) for name, launch in sides.items()} for _ in range(ROUNDS)]
    times = {name: statistics.median(each[name] for each in rounds) for name in sides}
    best = min((name for name in sides if name != "iron"), key=times.__getitem__)
    ratio = statistics.median(each[best] / each["iron"] for each in rounds)
    columns = "".join(
        f"{times[name]:10.1f}" if name in times else " " * 10
        for name in ("eager", "compiled", "iron")
    )
    print(f"{dtype:6}{case.name:22}{columns}{ratio:8.3f}{FLOOR:7.2f}", flush=True)
    return ratio >= FLOOR


def main() -> int:
    kernels = iron.load(Path(__file__).with_name("timed_kernels.cpp"))
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
    print(
        f"{'dtype':6}{'case':22}{'eager µs':>10}{'compiled':>10}{'Iron':>10}"
        f"{'ratio':>8}{'floor':>7}"
    )
    reached = [contest(kernels, dtype, case) for dtype in DTYPES for case in CASES]
    return 0 if all(reached) else 1


if __name__ == "__main__":
    sys.exit(main())
