"""`torch.cuda`, for a program whose one GPU is the host."""

import os
import time
from contextlib import ExitStack, nullcontext
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import torch
from triton.runtime import driver

from ._driver import IronDriver
from ._host_tensors import is_asked_by_program

_MEMORY_BYTES = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def _do_nothing(*args: object, **kwargs: object) -> None:
    pass


class _Scope(nullcontext[None]):
    def __init__(self, *args: object, **kwargs: object) -> None:
        super().__init__()


# All work has ended by the time that its call returns.
class _Event(_Scope):
    wait = synchronize = _do_nothing

    def record(self, stream: object = None) -> None:
        self._seconds = time.perf_counter()

    def query(self) -> bool:
        return True

    def elapsed_time(self, end: "_Event") -> float:
        return 1000 * (end._seconds - self._seconds)


class _Stream(_Scope):
    cuda_stream = device_index = 0
    device = torch.device("cuda", 0)
    wait_event = wait_stream = synchronize = _do_nothing

    def record_event(self, event: _Event | None = None) -> _Event:
        event = event or _Event()
        event.record()
        return event

    def query(self) -> bool:
        return True


def _properties(device: object = None) -> SimpleNamespace:
    """Tell PyTorch's callers what Triton's are told."""
    known = driver.active.utils.get_device_properties(0)
    major, minor = driver.active.get_device_capability(0)
    return SimpleNamespace(
        name=f"NVIDIA sm_{major}{minor}, as Iron runs it on the host",
        major=major,
        minor=minor,
        multi_processor_count=known["multiprocessor_count"],
        regs_per_multiprocessor=known["max_num_regs"],
        shared_memory_per_block_optin=known["max_shared_mem"],
        shared_memory_per_multiprocessor=known["max_shared_mem"] + 1024,
        max_threads_per_multi_processor=2048,
        warp_size=known["warpSize"],
        total_memory=_MEMORY_BYTES,
    )


def replace_cuda_module(stack: ExitStack) -> None:
    """Replace its functions, until the stack closes."""

    def answering(value: object) -> Any:
        return lambda *args, **kwargs: value

    def seed(value: int) -> None:
        torch.default_generator.manual_seed(value)

    idle = "init synchronize set_device set_stream empty_cache reset_peak_memory_stats"
    unmeasured = "memory_allocated max_memory_allocated memory_reserved max_memory_reserved"
    scopes = "device device_of _DeviceGuard stream"
    # torch._dynamo refuses to load if two of these are one object.
    replacements = {
        **{name: answering(None) for name in idle.split()},
        **{name: answering(0) for name in unmeasured.split()},
        **{name: type(name, (_Scope,), {}) for name in scopes.split()},
        "current_stream": answering(_Stream()),
        "default_stream": answering(_Stream()),
        "manual_seed": seed,
        "manual_seed_all": lambda value: seed(value),
        "get_rng_state": lambda device=None: torch.get_rng_state(),
        "set_rng_state": lambda state, device=None: torch.set_rng_state(state),
        "Event": _Event,
        "Stream": _Stream,
        "is_available": lambda: is_asked_by_program(),
        "device_count": lambda: int(is_asked_by_program()),
        "current_device": answering(0),
        "is_bf16_supported": answering(True),
        "is_current_stream_capturing": answering(False),
        "mem_get_info": answering((_MEMORY_BYTES, _MEMORY_BYTES)),
        "get_device_properties": _properties,
        "get_device_name": lambda device=None: _properties().name,
        "get_device_capability": lambda device=None: (_properties().major, _properties().minor),
    }
    stack.enter_context(patch.multiple(torch.cuda, **replacements))
    stack.enter_context(
        patch.object(IronDriver, "get_active_torch_device", answering(_Stream.device))
    )
