"""Time `iron.ops` on cpu beside PyTorch. Exits 1 if a floor is missed, or if a result is wrong.

A ratio is PyTorch's time over Iron's. A floor holds for the geometric mean of a family's ratios.
"""

import argparse
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, bfloat16, float32

from iron import ops

ROUNDS = 3
ROUND_SECONDS = 0.025


@dataclass(frozen=True)
class Case:
    name: str
    by_iron: Callable[[], Tensor]
    by_torch: Callable[[], Tensor]
    expected: Tensor
    tolerance: float  # Of the greatest result


def rounding(dtype: torch.dtype) -> float:
    return 2**-7 if dtype == bfloat16 else 1e-4


def product(m: int, n: int, k: int, transposed: bool) -> Case:
    a = torch.randn(m, k).bfloat16()
    b = torch.randn((n, k) if transposed else (k, n)).bfloat16()
    right = b.T if transposed else b
    out = torch.empty(m, n, dtype=bfloat16)
    return Case(
        f"{m} x {n} x {k}{', b transposed' if transposed else ''}",
        lambda: ops.matmul(a, b, transpose_b=transposed, out=out),
        lambda: torch.matmul(a, right, out=out),
        a.float() @ right.float(),
        rounding(bfloat16),
    )


def products(*sizes: tuple[int, int, int]) -> Iterator[Case]:
    return (product(*each, transposed) for each in sizes for transposed in (False, True))


def convolution(dtype: torch.dtype, depthwise: bool, sizes: tuple[int, ...]) -> Case:
    batch, side, channels, filters, taps, stride = sizes
    groups = channels if depthwise else 1
    x = torch.randn(batch, side, side, channels).to(dtype)
    weights = torch.randn(filters, taps, taps, channels // groups).to(dtype)

    def by_torch(images: Tensor, kernels: Tensor) -> Tensor:
        # These are channels-last views, which is the layout that oneDNN is quickest with.
        images, kernels = images.permute(0, 3, 1, 2), kernels.permute(0, 3, 1, 2)
        return torch.conv2d(images, kernels, None, stride, taps // 2, 1, groups).permute(0, 2, 3, 1)

    return Case(
        f"{taps} x {taps} / {stride}, {batch} x {side}² x {channels} to {filters}",
        lambda: ops.conv2d(x, weights, stride=stride, padding=taps // 2, groups=groups),
        lambda: by_torch(x, weights),
        by_torch(x.float(), weights.float()),
        rounding(dtype),
    )


def convolutions(dtype: torch.dtype, depthwise: bool) -> Iterator[Case]:
    # The batch, the side of an image, channels, filters, the side of a filter, and the stride.
    dense = [
        (8, 56, 64, 64, 3, 1),
        (8, 28, 128, 128, 3, 1),
        (1, 14, 256, 256, 3, 1),
        (8, 7, 512, 512, 3, 1),
        (4, 56, 128, 128, 3, 2),
        (1, 32, 320, 320, 3, 1),
        (4, 224, 3, 32, 3, 2),
        (4, 224, 3, 64, 7, 2),
    ]
    separate = [
        (8, 56, 96, 96, 7, 1),
        (8, 14, 384, 384, 7, 1),
        (8, 112, 32, 32, 3, 1),
        (8, 56, 144, 144, 3, 2),
        (1, 28, 240, 240, 5, 1),
        (8, 7, 960, 960, 3, 1),
    ]
    return (convolution(dtype, depthwise, sizes) for sizes in (separate if depthwise else dense))


ROWS = [(4096, 4096), (512, 1024), (32, 128256), (1000, 1001), (32768, 128)]


def softmax(rows: int, n: int) -> Case:
    x = torch.randn(rows, n).bfloat16()
    out = torch.empty_like(x)
    return Case(
        f"{rows} x {n}",
        lambda: ops.softmax(x, out=out),
        lambda: torch.softmax(x, -1, out=out),
        x.float().softmax(-1),
        rounding(bfloat16),
    )


def row_sum(rows: int, n: int) -> Case:
    x = torch.randn(rows, n).bfloat16()
    out = torch.empty(rows, dtype=bfloat16)
    return Case(
        f"{rows} x {n}",
        lambda: ops.sum(x, out=out),
        lambda: torch.sum(x, -1, out=out),
        x.float().sum(-1),
        rounding(bfloat16),
    )


def top_k(rows: int, n: int, k: int, dtype: torch.dtype) -> Case:
    x = torch.randn(rows, n).to(dtype)
    return Case(
        f"{k} of {rows} x {n}, {str(dtype).removeprefix('torch.')}",
        lambda: ops.top_k(x, k)[0],
        lambda: x.topk(k).values,
        x.topk(k).values.float(),
        0,
    )


def selections() -> Iterator[Case]:
    sizes = [(1, 128256, 50), (32, 128256, 50), (8, 50257, 1000), (256, 1000, 5), (4096, 64, 8)]
    return (top_k(*each, dtype) for each in sizes for dtype in (float32, bfloat16))


LARGE = [(2048, 2048, 2048), (512, 3072, 768), (197, 768, 3072), (1000, 1001, 999)]
FEW_ROWS = [(1, 4096, 4096), (4, 1536, 576), (16, 4096, 4096), (64, 2048, 8192)]
FAMILIES: dict[str, tuple[float, Callable[[], Iterator[Case]]]] = {
    "GEMM, bf16": (0.9, partial(products, *LARGE)),
    "GEMM of few rows, bf16": (0.9, partial(products, *FEW_ROWS)),
    "Convolution, f32": (0.7, partial(convolutions, float32, False)),
    "Convolution, bf16": (0.7, partial(convolutions, bfloat16, False)),
    "Depthwise convolution, f32": (0.7, partial(convolutions, float32, True)),
    "Depthwise convolution, bf16": (0.7, partial(convolutions, bfloat16, True)),
    "Softmax, bf16": (0.9, lambda: (softmax(*each) for each in ROWS)),
    "Sum, bf16": (0.9, lambda: (row_sum(*each) for each in ROWS)),
    "Top k": (1, selections),
}


def seconds(call: Callable[[], object]) -> float:
    """Return the least time in a round, which outlasts the spinning of the other side's threads."""
    times: list[float] = []
    while len(times) < 2 or sum(times) < ROUND_SECONDS:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def ratio_of(case: Case) -> float:
    allowed = case.tolerance * float(case.expected.abs().max())
    torch.testing.assert_close(case.by_iron().float(), case.expected, rtol=0, atol=allowed)
    rounds = [(seconds(case.by_torch), seconds(case.by_iron)) for _ in range(ROUNDS)]
    theirs, own = min(each[0] for each in rounds), min(each[1] for each in rounds)
    print(f"  {case.name:42}{1e6 * theirs:11.0f}{1e6 * own:11.0f}{theirs / own:8.2f}", flush=True)
    return theirs / own


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="?", default="", help="a regular expression")
    wanted = parser.parse_args().families
    if not torch.backends.mkldnn.is_available():
        print("This PyTorch has no oneDNN.")
        return 1
    torch.manual_seed(0)
    print(f"PyTorch {torch.__version__}, {torch.get_num_threads()} threads")
    holds = True
    for family, (floor, cases) in FAMILIES.items():
        if not re.search(wanted, family):
            continue
        print(f"\n{family:44}{'PyTorch µs':>11}{'Iron':>11}{'ratio':>8}")
        ratios = [ratio_of(case) for case in cases()]
        mean = statistics.geometric_mean(ratios)
        print(f"  geometric mean {mean:.2f}, worst {min(ratios):.2f}, floor {floor}")
        holds &= mean >= floor
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
