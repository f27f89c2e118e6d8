"""The compiled part of the package, from python/binding."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

class OpenDevice:
    @property
    def name(self) -> str: ...

class DeviceChoice:
    @property
    def name(self) -> str: ...
    @property
    def limits(self) -> tuple[str, int, int]:
        """Its architecture, its multiprocessors, and the shared bytes that a group may have."""

class Grid: ...

chosen_device: ContextVar[DeviceChoice | None]

def open_device(name: str, /) -> OpenDevice: ...
def make_choice(
    name: str, seed: int, allowed: Sequence[str], timeout: float | None, /
) -> DeviceChoice: ...
def device_for(*objects: object) -> str: ...
def synchronize(tensor: object, /) -> None: ...
def specialization_of(grid: Grid, /) -> str: ...

class Parameter:
    name: str
    kind: str
    dtype: str
    index: int
    is_written: bool
    is_used: bool

class CompiledKernel:
    @property
    def parameters(self) -> list[Parameter]: ...

class Kernel:
    @property
    def name(self) -> str: ...
    @property
    def dtype(self) -> str: ...
    def parameters(self, constants: dict[str, Any], /) -> list[Parameter]: ...
    def max_threads_per_group(self) -> int: ...
    def compile(
        self, device: OpenDevice, grid: Grid, constants: dict[str, Any], /
    ) -> CompiledKernel: ...

class MetalFile:
    def __init__(
        self,
        file: str,
        name: str,
        include: Sequence[str],
        defines: Sequence[str],
        fast_math: bool | None,
        standard: str,
        preincludes: Sequence[str],
        links: Sequence[str],
        /,
    ) -> None: ...
    def kernel(self) -> Kernel: ...
    def read(self) -> tuple[list[str], list[str]]: ...

def cuda_kernel(
    file: str, name: str, include: Sequence[str], defines: Sequence[str], fast_math: bool, /
) -> Kernel: ...
def load_library(path: str, /) -> list[list[Kernel]]: ...

class Winners:
    @staticmethod
    def load(path: str, /) -> Winners: ...
    def nearest(
        self,
        kernel: Kernel,
        device: OpenDevice,
        name: str,
        dtype: str,
        variant: str,
        shape: Sequence[int],
        /,
    ) -> tuple[dict[str, Any], str]: ...

class BoundLaunch:
    def __call__(self, *args: object, **kwargs: object) -> None: ...

class Launcher:
    def __init__(self, name: str, constants: Sequence[str], is_tuned: bool, /) -> None: ...
    def bound(self, owner: object, count: object, group: object, exact: bool, /) -> BoundLaunch: ...

class Operation:
    def __init__(self, name: str, tensors: Sequence[str], outputs: int, /) -> None: ...
    def run(self, tensors: tuple[Any, ...], options: tuple[Any, ...], are_new: bool, /) -> None: ...
    def map(self, kind: type, empty_like: Callable[..., Any], /, *tensors: object) -> Any: ...

def extent_of(tensor: object, /) -> tuple[int, int, list[tuple[int, int]]] | None: ...
def refusal_of(tensor: object, is_written: bool, /) -> str: ...
def run_contest(
    harness: object,
    names: Sequence[str],
    device: OpenDevice,
    bench: str,
    dtype: str,
    shape: str,
    settings: dict[str, str],
    holds_stream: bool,
    /,
) -> str: ...
def plot_svg(stream: str, /) -> str: ...
def stalls_when_held(device: OpenDevice, work: Callable[[], object], /) -> bool: ...

class TritonLauncher:
    def __init__(self, name: str, ttir: str, warps: int, contracts: bool, /) -> None: ...
    def launch(
        self, grid: tuple[int, int, int], stream: int, values: tuple[object, ...], waits: bool, /
    ) -> None: ...
    def compile(self, grid: tuple[int, int, int], values: tuple[object, ...], /) -> None: ...
    def remarks(self, grid: tuple[int, int, int], values: tuple[object, ...], /) -> list[str]: ...
    def device_for(self, values: tuple[object, ...], /) -> str: ...
    def reads(self, argument: int, /) -> bool: ...
    def writes(self, argument: int, /) -> bool: ...

def build_triton(
    ttir: str,
    warps: int,
    contracts: bool,
    kinds: list[str],
    arch: str,
    prefix: str,
    aliased: set[int],
    grid: tuple[int, int, int] | None,
    example: list[object],
    /,
) -> dict[str, str]: ...
def save_built_files(folder: str, files: dict[str, str], /) -> None: ...
