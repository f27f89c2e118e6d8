"""Putting Iron's back end in the place of Triton's own, and taking it out."""

import importlib
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import triton
from triton.backends import Backend, backends

from ._compiler import IronBackend
from ._driver import IronDriver
from ._kernel import IronKernel

_restore: ExitStack | None = None


class Enabled:
    """What `enable` returns. As a context manager, it leaves things as it found them."""

    def __init__(self, undo: Callable[[], None]) -> None:
        self._undo = undo

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        self._undo()


def _replace(stack: ExitStack, owner: Any, name: str, value: Any) -> None:
    stack.callback(setattr, owner, name, getattr(owner, name))
    setattr(owner, name, value)


def enable() -> Enabled:
    """Have Iron compile and launch every Triton kernel, in all threads, until `disable`."""
    global _restore
    if _restore is not None:
        return Enabled(lambda: None)
    _restore = stack = ExitStack()
    # Programs ask whether their target is "cuda", and only one back end may say that it is.
    stack.callback(backends.__setitem__, "nvidia", backends["nvidia"])
    backends["nvidia"] = Backend(IronBackend, IronDriver)
    _replace(stack, triton.runtime.driver, "_active", IronDriver())
    _replace(stack, importlib.import_module("triton.compiler.compiler"), "CompiledKernel", IronKernel)
    return Enabled(disable)


def disable() -> None:
    """Give Triton its own back end again. Each keeps the kernels that it has compiled."""
    global _restore
    if _restore is not None:
        _restore.close()
    _restore = None


def is_enabled() -> bool:
    """Whether Triton's kernels now run through Iron."""
    return _restore is not None
