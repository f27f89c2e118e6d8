"""Learning what a call of a kernel would launch, through any decorators, without launching it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from ._arguments import Grid
from ._switch import enable


class Launch(NamedTuple):
    kernel: Any
    grid: Grid
    values: tuple[Any, ...]
    """Those that TTIR has parameters for."""


recorded: ContextVar[list[Launch] | None] = ContextVar("iron.triton.recorded", default=None)


@contextmanager
def recording() -> Iterator[list[Launch]]:
    launches: list[Launch] = []
    token = recorded.set(launches)
    try:
        yield launches
    finally:
        recorded.reset(token)


def remarks(launcher: Any, /, *arguments: Any, **keywords: Any) -> list[str]:
    """Return how each load, store and product of a launch would be made, and why. Nothing runs.

        iron.triton.remarks(matmul[grid], a, b, c, m, n, k, BLOCK=128)

    Each remark starts with its file and line. They are for the device that would run the kernel,
    so under `iron.device("sim")` they are an H100's.
    """
    with enable(), recording() as launches:
        launcher(*arguments, **keywords)
    return [
        remark
        for kernel, grid, values in launches
        for remark in kernel.launcher.remarks(grid, values)
    ]
