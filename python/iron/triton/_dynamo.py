"""With no GPU, torch.compile does not know Triton's kernels, and would trace Triton itself."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import torch


def untraced(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function at which a graph breaks. Dynamo is slow to import, so that can wait."""

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        return (lazily if "torch._dynamo" in sys.modules else function)(*arguments, **keywords)

    lazily = torch._disable_dynamo(function)
    return call
