"""Everything of Triton's that the back end replaces."""

from contextlib import ExitStack
from importlib import import_module
from typing import Any

import torch
import triton
from triton.backends import Backend, backends
from triton.runtime import Autotuner

from . import _autotune
from ._compiler import IronBackend, cache_key
from ._driver import IronDriver
from ._dynamo import untraced
from ._kernel import IronKernel


def _replace(stack: ExitStack, owner: Any, name: str, value: Any) -> None:
    stack.callback(setattr, owner, name, getattr(owner, name))
    setattr(owner, name, value)


def install(stack: ExitStack) -> None:
    """Closing the stack undoes it."""
    # Programs ask whether their target is "cuda", and only one back end may say that it is.
    stack.callback(backends.__setitem__, "nvidia", backends["nvidia"])
    backends["nvidia"] = Backend(IronBackend, IronDriver)
    driver = IronDriver()
    _replace(stack, triton.runtime.driver, "_active", driver)
    _replace(stack, triton.runtime.driver, "_default", driver)
    compiler = import_module("triton.compiler.compiler")
    _replace(stack, compiler, "CompiledKernel", IronKernel)
    _replace(stack, compiler, "get_cache_key", cache_key)
    _replace(stack, Autotuner, "run", _autotune.run)
    if not torch.cuda.is_available():
        for launcher in (Autotuner, triton.JITFunction):
            _replace(stack, launcher, "run", untraced(launcher.run))
