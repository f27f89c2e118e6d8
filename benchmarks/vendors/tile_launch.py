"""The kernels of examples/tiles."""

import functools
from pathlib import Path

import torch

import iron
from vendors.contest import Launch


@functools.cache
def tile_kernels() -> iron.Kernels:
    return iron.load(Path(__file__).with_name("tiles.cpp"))


def tile_launch(
    kernel: str, sizes: tuple[int, int, int], *arguments: torch.Tensor | float, **constants: int
) -> Launch:
    """Return a launch, which returns its last tensor. `sizes` is groups, groups and threads."""
    start = tile_kernels()[kernel][sizes[:2], sizes[2]]
    out = next(one for one in reversed(arguments) if isinstance(one, torch.Tensor))

    def launch() -> torch.Tensor:
        start(*arguments, **constants)
        return out

    return launch
