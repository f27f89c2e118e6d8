"""Attention and GEMM with plain pointers, each launched in the configurations worth tuning."""

from collections.abc import Callable
from functools import partial

from vendors import triton_matrix
from vendors.contest import normal

HEADS, LENGTH = 128, 4096
ATTENTION_FLOOR = 1.1


def _attention(width: int, causal: bool) -> None:
    tensors = [normal(HEADS, LENGTH, width) for _ in range(4)]
    for queries, keys, warps, stages in (
        (128, 128, 8, 2),
        (128, 128, 8, 3),
        (128, 64, 8, 3),
        (128, 64, 4, 3),
        (64, 64, 4, 3),
    ):
        triton_matrix.attention[LENGTH // queries, HEADS](
            *tensors, LENGTH, width, causal, queries, keys, num_warps=warps, num_stages=stages
        )


def _gemm() -> None:
    tensors = [normal(LENGTH, LENGTH) for _ in range(3)]
    for rows, columns, warps, stages in (128, 256, 8, 3), (128, 256, 8, 4), (128, 128, 4, 4):
        triton_matrix.gemm[(LENGTH // rows * (LENGTH // columns),)](
            *tensors, LENGTH, rows, columns, 64, num_warps=warps, num_stages=stages
        )


PROGRAMS: dict[str, tuple[Callable[[], None], float | None]] = {
    f"{'causal ' if causal else ''}attention, heads of {width}": (
        partial(_attention, width, causal),
        ATTENTION_FLOOR,
    )
    for width in (128, 64)
    for causal in (False, True)
} | {"GEMM": (_gemm, None)}
