"""One specialisation of a Triton kernel, as `kernel[grid](...)` launches and returns it."""

from collections.abc import Iterable, Iterator
from typing import Any

from triton.compiler.compiler import CompiledKernel

from .. import _core


def _flattened(values: Iterable[Any], types: Iterable[Any]) -> Iterator[Any]:
    """Yield the values that TTIR has parameters for."""
    for value, kind in zip(values, types, strict=True):
        if isinstance(kind, tuple):
            yield from _flattened(value, kind)
        elif kind.startswith("tensordesc"):
            yield from (value.base, *value.shape, *value.strides, value.padding == "nan")
            if hasattr(value, "round_f32_to_tf32"):  # From Triton 3.7 on.
                yield value.round_f32_to_tf32
            yield from (*value.shape, *value.strides)
        elif kind != "constexpr":
            yield value


class IronKernel(CompiledKernel):  # type: ignore[misc]
    # Programs size their grids by these. Nothing is compiled before a launch, so they are nominal.
    n_regs = 32
    n_spills = 0
    n_max_threads = 1024

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        options = self.metadata
        self._types = tuple(self.src.signature.values())
        self._launcher = _core.TritonLauncher(
            self.name, self.kernel.decode(), options.num_warps, options.enable_fp_fusion
        )
        self._run = self._launch

    def _init_handles(self) -> None:
        """There is no module to load."""

    def _launch(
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
        if enter_hook is not None:
            enter_hook(launch_metadata)
        self._launcher.launch((x, y, z), stream, list(_flattened(values, self._types)))
        if exit_hook is not None:
            exit_hook(launch_metadata)

    def remarks(self, grid: tuple[int, int, int], *values: Any) -> list[str]:
        """Return how each access is made in a launch with these arguments, and why."""
        return self._launcher.compile(grid, list(_flattened(values, self._types)))
