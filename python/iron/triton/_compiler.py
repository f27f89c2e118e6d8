"""Triton's front end, as far as TTIR. Iron compiles that once it sees a launch's tensors."""

import warnings
from typing import Any

from triton.backends.compiler import GPUTarget, Language
from triton.backends.nvidia.compiler import CUDABackend
from triton.runtime.cache import get_cache_key

from .._errors import CompileError
from . import _float8

# Below this, Triton turns tensor descriptors into pointers, in which Iron finds views again.
_CAPABILITY_WITHOUT_DESCRIPTORS = 80


# A kernel's metadata keeps only its target's fields, so there the name tells whose it is.
_STORED_NAME = "iron"

# Programs divide by a kernel's shared memory, which is not known before it is launched.
_NOMINAL_SHARED_BYTES = 1024


class IronTarget(GPUTarget):  # type: ignore[misc]
    """The target that Iron's driver gives. It equals NVIDIA's, for programs that ask."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GPUTarget) and vars(self) == vars(other)

    __hash__ = GPUTarget.__hash__


class CheckedTarget(IronTarget):
    """The target of a kernel that the checker will run."""


class IronBackend(CUDABackend):  # type: ignore[misc]
    """It has the options, dtypes and libdevice of NVIDIA's."""

    @staticmethod
    def supports_target(target: Any) -> bool:
        return target.backend in ("cuda", _STORED_NAME)

    def __new__(cls, target: Any) -> Any:
        if isinstance(target, IronTarget) or target.backend == _STORED_NAME:
            return super().__new__(cls)
        # Whoever makes a target wants a cubin. Inductor loads those itself, and caches them.
        warnings.warn(
            "Triton, and not Iron, compiles the kernels of torch.compile and others that are "
            "compiled for an explicit target",
            stacklevel=1,
        )
        return CUDABackend(target)

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self.binary_ext = "iron"

    def parse_options(self, options: dict[str, Any]) -> Any:
        # `debug` would also assert that no integer wraps, which hashes rely on.
        if isinstance(self.target, CheckedTarget) and not options.get("debug"):
            options = options | {"debug": True, "sanitize_overflow": False}
        return super().parse_options(options)

    def hash(self) -> str:
        return f"iron-{self.target.arch}"

    def get_codegen_implementation(self, options: Any) -> dict[str, Any]:
        functions = super().get_codegen_implementation(options)
        return {**functions, "convert_custom_types": _float8.convert}

    def add_stages(self, stages: dict[str, Any], options: Any, language: Language) -> None:
        if language != Language.TRITON:
            raise CompileError("Gluon kernels are not supported: they fix their own layouts")
        _check_options(options)

        def to_ttir(module: Any, metadata: dict[str, Any]) -> Any:
            return self.make_ttir(module, metadata, options, _CAPABILITY_WITHOUT_DESCRIPTORS)

        stages["ttir"] = to_ttir
        stages[self.binary_ext] = _finish


def cache_key(source: Any, backend: Any, *rest: Any, **named: Any) -> str:
    """Triton's key leaves out the kernel's file, which findings and remarks name."""
    key: str = get_cache_key(source, backend, *rest, **named)
    if isinstance(backend, IronBackend) and hasattr(source, "fn"):
        return f"{key}-{source.fn.fn.__code__.co_filename}"
    return key


def _check_options(options: Any) -> None:
    """The other options, such as `num_stages`, `num_ctas` and `launch_pdl`, change no result."""
    if options.launch_cooperative_grid:
        raise CompileError(
            "launch_cooperative_grid is not supported: Iron does not promise that all programs "
            "run at once"
        )
    if options.ir_override and not options.ir_override.endswith(".ttir"):
        raise CompileError(f"ir_override takes only TTIR, and not {options.ir_override}")
    if options.instrumentation_mode:
        raise CompileError(
            f"the instrumentation {options.instrumentation_mode!r} is not supported: "
            "check the kernel on the device sim"
        )


def _finish(module: Any, metadata: dict[str, Any]) -> bytes:
    metadata["name"] = module.get_entry_func_name()
    metadata["shared"] = _NOMINAL_SHARED_BYTES
    metadata["target"] = vars(metadata["target"]) | {"backend": _STORED_NAME}
    return str(module).encode()
