"""Running a whole program, with all its threads, on one of Iron's devices."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

from .._devices import device
from ._switch import check_packages, enable


def _in_new_threads(enter: Callable[[ExitStack], object]) -> AbstractContextManager[Any]:
    """A thread inherits neither the choice of a device nor PyTorch's modes."""
    start = threading.Thread.start

    def start_inside(thread: threading.Thread) -> None:
        run = thread.run

        def run_inside() -> None:
            vars(thread).pop("run", None)  # Or the thread would keep itself alive.
            with ExitStack() as stack:
                enter(stack)
                run()

        vars(thread)["run"] = run_inside
        start(thread)

    return patch.object(threading.Thread, "start", start_inside)


@contextmanager
def running_on(
    name: str, arch: str | None = None, seed: int = 0, allow: Iterable[str] = ()
) -> Iterator[None]:
    """Enable Iron and choose a device. On the host's devices, "cuda" means host memory."""

    def choose(stack: ExitStack) -> None:
        stack.enter_context(device(name, arch=arch, seed=seed, allow=allow))

    with ExitStack() as stack:
        choose(stack)
        stack.enter_context(_in_new_threads(choose))
        check_packages()
        if not name.startswith("cuda"):
            from ._host_cuda import replace_cuda_module
            from ._host_tensors import HostAsGpu, redirect_beyond_modes

            replace_cuda_module(stack)
            redirect_beyond_modes(stack)
            stack.enter_context(HostAsGpu())
            stack.enter_context(_in_new_threads(lambda own: own.enter_context(HostAsGpu())))
        stack.enter_context(enable())
        yield
