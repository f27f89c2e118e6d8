"""Iron's standard library."""

from functools import partial

import torch

from iron import ops
from vendors.contest import Launch


def iron(operation: str, *tensors: torch.Tensor, **options: bool) -> Launch:
    """Return a call of an operation, which writes and returns the last of its tensors."""
    return partial(getattr(ops, operation), *tensors[:-1], out=tensors[-1], **options)
