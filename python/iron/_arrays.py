"""The few things that Iron needs of an array library, which each spells in its own way."""

import math
import sys
from collections.abc import Sequence
from typing import Any

from ._errors import UsageError

Shape = Sequence[int]

_WRITABLE = ("torch", "numpy", "cupy")
_DLPACK_CUDA = (2, 13)
_DEFAULT_STREAM = 1  # As DLPack numbers it


def library_of(array: object) -> str:
    """Return "torch", "numpy", "cupy" or "jax", also for a subclass of their arrays, or else ""."""
    for kind in type(array).__mro__:
        package = kind.__module__.partition(".")[0]
        if package in ("torch", "numpy", "cupy", "jax", "jaxlib"):
            return package.removesuffix("lib")
    return ""


def lend(array: Any) -> tuple[object, bool, int | None]:
    """Return a DLPack capsule, whether it must not be written, and any current stream."""
    library = library_of(array)
    if library == "torch":
        array = array.detach()
    stream = None
    options: dict[str, Any] = {}
    if array.__dlpack_device__()[0] in _DLPACK_CUDA:
        if library == "torch":
            stream = sys.modules["torch"].cuda.current_stream(array.device).cuda_stream
        elif library == "cupy":
            stream = sys.modules["cupy"].cuda.get_current_stream(array.device.id).ptr
        options["stream"] = stream or _DEFAULT_STREAM
    try:
        capsule = array.__dlpack__(max_version=(1, 3), copy=False, **options)
    except TypeError:  # It is from before DLPack 1.0.
        capsule = array.__dlpack__(**options)
    return capsule, library == "jax", stream


def dtype_name(array: Any) -> str:
    """Return Iron's name for an array's dtype, such as "bf16"."""
    name = str(array.dtype).removeprefix("torch.")
    unusual = {"bool": "boolean", "float8_e4m3fn": "f8e4m3", "float8_e5m2": "f8e5m2"}
    return unusual.get(name, name.replace("float", "f").replace("uint", "u").replace("int", "i"))


def module_of(array: object) -> Any:
    """Return the module that has the functions of an array's library."""
    library = library_of(array)
    if not library:
        raise UsageError(
            f"Iron cannot make a {type(array).__name__}, so pass an `out`, and inputs that need no "
            "copy"
        )
    return sys.modules["jax.numpy" if library == "jax" else library]


def _dtype_for(like: Any, name: str | None) -> Any:
    if name is None:
        return like.dtype
    if library_of(like) == "jax":  # It has 64-bit types only if the user has asked for them.
        return sys.modules["jax"].dtypes.canonicalize_dtype(name)
    return getattr(module_of(like), name)


def empty(like: Any, shape: Shape, dtype: str | None = None) -> Any:
    """Return a contiguous array beside this one. `dtype` is a name such as "int32"."""
    module, kind = module_of(like), _dtype_for(like, dtype)
    if module.__name__ == "torch":
        return like.new_empty(shape, dtype=kind)
    if module.__name__ == "numpy":
        return module.empty(shape, kind)
    if module.__name__ == "jax.numpy":  # Only a copy is sure to have memory of its own.
        return module.empty(shape, kind, device=like.device).copy()
    with like.device:
        return module.empty(shape, kind)


def scalar(like: Any, value: object) -> Any:
    """Return a number as an array of no axes, beside this one and of its dtype."""
    if library_of(like) == "jax":
        return module_of(like).full((), value, like.dtype, device=like.device)
    return copy_into(empty(like, ()), value)


def array_of(like: Any, values: Sequence[float], dtype: str) -> Any:
    """Return numbers as an array of one axis, beside this one."""
    module, kind = module_of(like), _dtype_for(like, dtype)
    if module.__name__ == "cupy":
        with like.device:
            return module.asarray(values, kind)
    place = {} if module.__name__ == "numpy" else {"device": like.device}
    return module.asarray(values, dtype=kind, **place)


def strides_of(array: Any) -> list[int]:
    """Return the elements from one index to the next, along each axis."""
    if library_of(array) == "torch":
        return list(array.stride())
    return [stride // array.itemsize for stride in array.strides]


def packed_strides(shape: Shape) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def span_of(array: Any) -> Any:
    """Return the memory from an array's first element to its last. No stride may be negative."""
    steps = zip(array.shape, strides_of(array), strict=True)
    length = 1 + sum((size - 1) * stride for size, stride in steps) if all(array.shape) else 0
    if library_of(array) == "torch":
        return array.as_strided((length,), (1,))
    return module_of(array).lib.stride_tricks.as_strided(array, (length,), (array.itemsize,))


def copy_into(destination: Any, source: Any) -> Any:
    """Broadcast and convert an array or a number into an array, and return that."""
    destination[...] = source
    return destination


def copy_of(array: Any, dtype: str | None = None) -> Any:
    """Return a contiguous copy."""
    if library_of(array) == "jax":
        return array.astype(_dtype_for(array, dtype)).copy()
    return copy_into(empty(array, array.shape, dtype), array)


def is_writable(array: object) -> bool:
    return library_of(array) in _WRITABLE


def gpu_of(array: Any) -> int | None:
    """Return the number of the NVIDIA GPU that holds an array."""
    kind, number = array.__dlpack_device__()
    return number if kind in _DLPACK_CUDA else None
