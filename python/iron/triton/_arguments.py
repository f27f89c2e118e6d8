"""From the grid and the arguments of a call to what TTIR takes."""

import operator
from collections.abc import Iterable, Iterator
from typing import Any

from .._errors import UsageError

Grid = tuple[int, int, int]


def grid_of(sizes: Iterable[Any]) -> Grid:
    try:
        counts = [operator.index(size) for size in sizes]
    except TypeError:
        counts = []
    if not 1 <= len(counts) <= 3 or not all(0 <= count < 2**31 for count in counts):
        raise UsageError(
            f"a grid is one to three integers from 0 to 2^31 - 1, and not {sizes!r}"
        ) from None
    x, y, z = (*counts, 1, 1)[:3]
    return x, y, z


def flattened(values: Iterable[Any], types: Iterable[Any]) -> Iterator[Any]:
    """Yield the values that TTIR has parameters for."""
    for value, kind in zip(values, types, strict=True):
        if isinstance(kind, tuple):
            yield from flattened(value, kind)
        elif kind.startswith("tensordesc"):
            yield from (value.base, *value.shape, *value.strides, value.padding == "nan")
            if hasattr(value, "round_f32_to_tf32"):  # From Triton 3.7 on.
                yield value.round_f32_to_tf32
            yield from (*value.shape, *value.strides)
        elif kind != "constexpr":
            yield value


def tensors_in(values: Iterable[Any]) -> Iterator[Any]:
    """Yield PyTorch's tensors, also from tuples, descriptors and `triton.reinterpret`."""
    for value in values:
        if hasattr(value, "untyped_storage"):
            yield value
        elif isinstance(value, tuple):
            yield from tensors_in(value)
        elif hasattr(getattr(value, "base", None), "untyped_storage"):
            yield value.base
