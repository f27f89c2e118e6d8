"""Launch, check and time GPU kernels from Python.

    kernels = iron.load("norm.metal")
    kernels.rms_norm[rows, 256](x, out, n)

Tensors are those of PyTorch, NumPy, JAX or CuPy, and are never copied for a launch.
"""

from . import _torch_hook, ops, triton
from ._compare import Comparison, compare
from ._devices import device, synchronize
from ._errors import CompileError, Error, Finding, FindingError, UsageError
from ._kernel import Kernel
from ._load import Kernels, load
from ._mlx_kernels import metal_kernel
from ._mps_shaders import compile_shader
from ._torch_hook import custom_op

__all__ = [
    "Comparison",
    "CompileError",
    "Error",
    "Finding",
    "FindingError",
    "Kernel",
    "Kernels",
    "UsageError",
    "compare",
    "compile_shader",
    "custom_op",
    "device",
    "load",
    "metal_kernel",
    "ops",
    "synchronize",
    "triton",
]

_torch_hook.install()
