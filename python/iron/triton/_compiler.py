"""Triton's front end, as far as TTIR. Iron compiles that once it sees a launch's tensors."""

from typing import Any

from triton.backends.compiler import Language
from triton.backends.nvidia.compiler import CUDABackend

from .._errors import CompileError

# Below this, Triton turns tensor descriptors into pointers, in which Iron finds views again.
_CAPABILITY_WITHOUT_DESCRIPTORS = 80


class IronBackend(CUDABackend):  # type: ignore[misc]
    """It has the options, dtypes and libdevice of NVIDIA's."""

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self.binary_ext = "iron"

    def hash(self) -> str:
        return f"iron-{self.target.arch}"

    def add_stages(self, stages: dict[str, Any], options: Any, language: Language) -> None:
        if language != Language.TRITON:
            raise CompileError("Gluon kernels are not supported: they fix their own layouts")

        def to_ttir(module: Any, metadata: dict[str, Any]) -> Any:
            return self.make_ttir(module, metadata, options, _CAPABILITY_WITHOUT_DESCRIPTORS)

        stages["ttir"] = to_ttir
        stages[self.binary_ext] = _finish


def _finish(module: Any, metadata: dict[str, Any]) -> bytes:
    metadata["name"] = module.get_entry_func_name()
    metadata["shared"] = 0
    return str(module).encode()
