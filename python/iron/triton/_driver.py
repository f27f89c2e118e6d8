"""What Triton asks of the machine, with or without a GPU."""

import time
from functools import cache, cached_property
from typing import Any

import torch
from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase
from triton.backends.nvidia.driver import CudaDriver, ty_to_cpp
from triton.testing import do_bench

from .. import _core
from ._compiler import CheckedTarget, IronTarget

_WARP_SIZE = 32
_H100 = ("sm_90", 132, 227 << 10)


class _Ordinal(int):
    """A GPU's number. It is another key than Triton's own, so that each keeps its own kernels."""

    __hash__ = object.__hash__


@cache
def _ordinal(number: int, simulated: tuple[str, int, int] | None) -> int:
    return _Ordinal(number)


def _simulated_gpu() -> tuple[str, int, int] | None:
    """Return the limits of the checker's GPU, if this thread's kernels run there."""
    choice = _core.chosen_device.get()
    if choice is None or not choice.name.startswith("sim"):
        return None
    return _H100 if choice.name == "sim" else choice.limits


class _HostEvent:
    def __init__(self, enable_timing: bool = True) -> None:
        self._seconds = 0.0

    def record(self) -> None:
        self._seconds = time.perf_counter()

    def elapsed_time(self, end: "_HostEvent") -> float:
        return 1e3 * (end._seconds - self._seconds)


class _HostInterface:
    """What `triton.testing.do_bench` uses of `torch.cuda`."""

    Event = _HostEvent

    def synchronize(self) -> None:
        """A launch on the host has ended when it returns."""


class _Utilities:
    def get_device_properties(self, device: int | None) -> dict[str, int]:
        """Describe the checker's GPU, or else an H100."""
        _, multiprocessors, shared_bytes = _simulated_gpu() or _H100
        return {
            "max_shared_mem": shared_bytes,
            "max_num_regs": 1 << 16,
            "multiprocessor_count": multiprocessors,
            "warpSize": _WARP_SIZE,
        }


class IronDriver(DriverBase):  # type: ignore[misc]
    def __init__(self) -> None:
        self._has_gpu = torch.cuda.is_available()

    def _is_on_host(self) -> bool:
        choice = _core.chosen_device.get()
        return not self._has_gpu or (choice is not None and not choice.name.startswith("cuda"))

    @cached_property
    def _native(self) -> Any:
        return CudaDriver()

    @property
    def utils(self) -> Any:
        return _Utilities() if self._is_on_host() else self._native.utils

    @property
    def launcher_cls(self) -> Any:
        """This is for the kernels that Triton's own back end compiles."""
        return self._native.launcher_cls

    @classmethod
    def is_active(cls) -> bool:
        return True

    def map_python_to_cpp_type(self, ty: str) -> str:
        return str(ty_to_cpp(ty))

    def get_current_device(self) -> int:
        return _ordinal(torch._C._cuda_getDevice() if self._has_gpu else 0, _simulated_gpu())

    def set_current_device(self, device: int) -> None:
        if self._has_gpu:
            torch.cuda.set_device(int(device))

    def get_current_stream(self, device: int) -> int:
        return int(torch._C._cuda_getCurrentRawStream(device)) if self._has_gpu else 0

    def get_device_capability(self, device: int | None = None) -> tuple[int, int]:
        if simulated := _simulated_gpu():
            return divmod(int(simulated[0].removeprefix("sm_")), 10)
        return torch.cuda.get_device_capability(device) if self._has_gpu else (9, 0)

    def get_current_target(self) -> GPUTarget:
        major, minor = self.get_device_capability()
        kind = CheckedTarget if _simulated_gpu() else IronTarget
        return kind("cuda", 10 * major + minor, _WARP_SIZE)

    def get_active_torch_device(self) -> torch.device:
        if self._is_on_host():
            return torch.device("cpu")
        return torch.device("cuda", torch.cuda.current_device())

    def get_device_interface(self) -> Any:
        return _HostInterface() if self._is_on_host() else torch.cuda

    def get_benchmarker(self) -> Any:
        return do_bench

    def get_empty_cache_for_benchmark(self) -> torch.Tensor:
        """A processor's caches are left warm, as in Iron's own benches."""
        size = 0 if self._is_on_host() else 256 << 20
        return torch.empty(size, dtype=torch.uint8, device=self.get_active_torch_device())

    def clear_cache(self, cache: torch.Tensor) -> None:
        cache.zero_()
