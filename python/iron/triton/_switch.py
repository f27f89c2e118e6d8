"""Enabling and disabling the back end."""

import re
import threading
from contextlib import ExitStack
from importlib import import_module

from .._errors import Error

_OLDEST = (3, 6)

_lock = threading.RLock()
_holders: set["Enabled"] = set()
_restore = ExitStack()


class Enabled:
    """What `enable` returns. The back end stays until each of these has left its `with`."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        with _lock:
            _holders.discard(self)
            if not _holders:
                _restore.close()


def check_packages() -> None:
    for name in ("torch", "triton"):
        try:
            import_module(name)
        except ImportError as reason:
            raise Error(f"iron.triton needs `pip install {name}`: {reason}") from reason
    version = getattr(import_module("triton"), "__version__", "of no known version")
    if not _OLDEST <= tuple(map(int, re.findall(r"\d+", version)[:2])) < (4, 0):
        raise Error(f"iron.triton needs Triton 3.6 or a later 3.x, and this is Triton {version}")
    if import_module("triton").knobs.runtime.interpret:
        raise Error("TRITON_INTERPRET is set, so Triton would give Iron no kernel: unset it")


def enable() -> Enabled:
    """Have Iron compile and launch every Triton kernel, in all threads.

    That lasts until `disable`, or in `with iron.triton.enable():` to the end of the block.
    """
    global _restore
    with _lock:
        if not _holders:
            check_packages()
            with ExitStack() as stack:
                import_module("._install", __package__).install(stack)
                _restore = stack.pop_all()
        holder = Enabled()
        _holders.add(holder)
        return holder


def disable() -> None:
    """Give Triton its own back end again. Each keeps the kernels that it has compiled."""
    with _lock:
        _holders.clear()
        _restore.close()


def is_enabled() -> bool:
    """Whether Triton's kernels now run through Iron."""
    return bool(_holders)
