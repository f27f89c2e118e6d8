"""Choosing where kernels run."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from . import _core
from ._errors import UsageError


@contextmanager
def device(
    name: str,
    *,
    arch: str | None = None,
    seed: int = 0,
    allow: Iterable[str] = (),
    timeout: float | None = None,
) -> Iterator[None]:
    """Run this thread's kernels on "cpu", "sim", "sim:sm_90" or the like, inside a `with`.

    Otherwise host tensors run on "cpu", and a GPU's on that GPU. Tensors are never moved, so the
    simulator takes host tensors. There a fault raises a `FindingError`.

    Args:
        name: The device.
        arch: An NVIDIA architecture to simulate. "sim" with "sm_90" is "sim:sm_90".
        seed: The simulator's schedule. 0 runs groups and threads in order.
        allow: Kinds of finding to leave unreported, such as "misaligned".
        timeout: The seconds that the simulator gives each group, if not 20.
    """
    if not isinstance(seed, int) or not 0 <= seed < 2**64:
        raise UsageError(f"seed is an integer from 0 to 2^64 - 1, and not {seed!r}")
    if arch is not None:
        if name != "sim":
            raise UsageError(f"an architecture is for sim, and not for {name}")
        name = f"sim:{arch}"
    kinds = [allow] if isinstance(allow, str) else list(allow)
    token = _core.chosen_device.set(_core.make_choice(str(name), seed, kinds, timeout))
    try:
        yield
    finally:
        _core.chosen_device.reset(token)


def synchronize(tensor: object) -> None:
    """Wait for the current stream of a tensor's GPU, and raise any assertion that failed on it."""
    _core.synchronize(tensor)
