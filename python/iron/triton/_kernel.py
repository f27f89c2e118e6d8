"""One specialisation of a Triton kernel, as `kernel[grid](...)` launches and returns it."""

import operator
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

import torch
from triton import knobs
from triton.compiler.compiler import CompiledKernel
from triton.runtime.errors import OutOfResources

from .. import _core
from .._errors import CompileError, UsageError
from ._arguments import Grid, flattened, grid_of
from ._recording import Launch, recorded


class OutOfSharedMemory(OutOfResources, CompileError):  # type: ignore[misc]
    def __init__(self, required: int, limit: int, message: str) -> None:
        super().__init__(required, limit, "shared memory")
        self.message = message

    def __str__(self) -> str:
        return self.message

    def __reduce__(self) -> Any:
        return type(self), (self.required, self.limit, self.message)


class _Stages(dict[str, Any]):
    """A kernel's `asm`. It makes the code that serves every launch when that is asked for."""

    def __init__(self, known: dict[str, Any], options: Any) -> None:
        super().__init__(known)
        self._options = options

    def __missing__(self, kind: str) -> str:
        if kind not in ("msl", "cuda", "ptx"):
            raise KeyError(f"Iron has the stages ttir, msl, cuda and ptx, and no {kind}")
        options = self._options
        files = _core.build_triton(
            self["iron"].decode(),
            options.num_warps,
            options.enable_fp_fusion,
            [kind],
            f"sm_{options.target.arch}",
            "",
            set(),
            None,
            [],
        )
        suffixes = (".metal", ".cu", ".ptx")
        self[kind] = code = next(text for name, text in files.items() if name.endswith(suffixes))
        return code


def _selector(types: Sequence[Any]) -> Callable[[Sequence[Any]], tuple[Any, ...]]:
    """Return a quick way to the values that TTIR has parameters for."""
    places = [place for place, kind in enumerate(types) if kind != "constexpr"]
    is_flat = all(isinstance(kind, str) and not kind.startswith("tensordesc") for kind in types)
    if is_flat and len(places) > 1:
        return operator.itemgetter(*places)
    return lambda values: tuple(flattened(values, types))


class IronKernel(CompiledKernel):  # type: ignore[misc]
    # Programs size their grids by these. Nothing is compiled before a launch, so they are nominal.
    n_regs = 32
    n_spills = 0
    n_max_threads = 1024

    def __new__(cls, source: Any, files: dict[str, str], digest: str) -> Any:
        if any(name.endswith(".iron") for name in files):
            return super().__new__(cls)
        return CompiledKernel(source, files, digest)

    def __init__(self, source: Any, files: dict[str, str], digest: str) -> None:
        super().__init__(source, files, digest)
        options = self.metadata
        self.asm: dict[str, Any] = _Stages(self.asm, options)
        self.ttir: str = self.kernel.decode()
        self.launcher = _core.TritonLauncher(
            self.name, self.ttir, options.num_warps, options.enable_fp_fusion
        )
        self._count = len(source.signature)
        self._select = _selector(tuple(source.signature.values()))
        self._asserts = "tt.assert" in self.ttir
        self._owes_remarks = os.environ.get("IRON_REMARKS", "0") not in ("", "0")

    def _init_handles(self) -> None:
        """There is no module to load."""

    def __getitem__(self, grid: Sequence[int]) -> Any:
        return super().__getitem__(grid_of(grid))

    def launch_metadata(self, grid: Any, stream: int, *values: Any) -> Any:
        hooks = knobs.runtime
        if getattr(hooks.launch_enter_hook, "calls", True) or getattr(
            hooks.launch_exit_hook, "calls", True
        ):
            return super().launch_metadata(grid, stream, *values)
        return None

    def run(
        self,
        x: int,
        y: int,
        z: int,
        stream: int,
        function: object,
        packed_metadata: object,
        launch_metadata: object,
        enter_hook: Any,
        exit_hook: Any,
        *values: Any,
    ) -> None:
        if len(values) != self._count:
            raise UsageError(
                f"{self.name} takes {self._count} arguments, with its constants, and was given "
                f"{len(values)}"
            )
        if (launches := recorded.get()) is not None:
            launches.append(Launch(self, grid_of((x, y, z)), self._select(values)))
        elif launch_metadata is None:
            self.launch((x, y, z), stream, self._select(values))
        else:
            enter_hook(launch_metadata)
            self.launch((x, y, z), stream, self._select(values))
            if exit_hook is not None:
                exit_hook(launch_metadata)

    def launch(self, grid: Grid, stream: int, values: tuple[Any, ...]) -> None:
        """Launch with the values that TTIR has parameters for."""
        waits = self._asserts and not (stream and torch.cuda.is_current_stream_capturing())
        try:
            if self._owes_remarks:
                self._owes_remarks = False
                print(*self.launcher.remarks(grid, values), sep="\n", file=sys.stderr)
            self.launcher.launch(grid, stream, values, waits)
        except TypeError:
            grid_of(grid)
            raise

    def remarks(self, grid: Sequence[int], *values: Any) -> list[str]:
        """Return how each access is made in a launch with these arguments, and why."""
        return self.launcher.remarks(grid_of(grid), self._select(values))
