"""Launches on a driver with streams and graphs, which runs nothing. test_mock_gpu.py starts it."""

import ctypes
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import iron

driver = ctypes.CDLL("libcuda.so.1")
stream = ctypes.c_void_p()
sys.modules["cupy"] = SimpleNamespace(
    cuda=SimpleNamespace(get_current_stream=lambda gpu: SimpleNamespace(ptr=stream.value or 0))
)
contents_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class OnGpu:
    """An array that says it is CuPy's."""

    __module__ = "cupy"

    def __init__(self, shape, dtype="float32", gpu=0):
        self.array, self.device = np.zeros(shape, dtype), SimpleNamespace(id=gpu)
        self.shape, self.dtype = self.array.shape, self.array.dtype

    def __dlpack_device__(self):
        return 2, self.device.id

    def __dlpack__(self, stream):
        capsule = self.array.__dlpack__()
        device = (ctypes.c_int32 * 2).from_address(contents_of(capsule, b"dltensor") + 8)
        device[:] = self.__dlpack_device__()
        return capsule


kernels = iron.load(Path(__file__).parent / "kernels" / "shift.cu")
x, out = OnGpu(100), OnGpu(100)
rest = {"shared_bytes": 256, "bounds.n": 100}
kernels.shift[2, 64](x, out, 1.5, **rest)
kernels["shift<float>"][2, 64](x, by=1, out=out, **rest)
for arguments, keywords, message in [
    ((x, out.array, 1), rest, "'out' is on the host, and the tensors before it are on cuda:0"),
    ((x, OnGpu(100, gpu=1), 1), rest, "'out' is on cuda:1"),
    ((x, OnGpu(100, "float16"), 1), rest, "'out' points to f32, and its buffer holds f16"),
    ((x, out, 1), {}, "'bounds' is a struct"),
    ((x, out, 1), rest | {"bounds.n": -1}, "'bounds.n' is u32, which cannot hold -1"),
    ((x, out, 1), rest | {"shared_bytes": 1 << 20}, "1048576 bytes of shared memory"),
]:
    with pytest.raises(iron.UsageError, match=message):
        kernels.shift[2, 64](*arguments, **keywords)
with pytest.raises(iron.UsageError, match="'out' takes i32, and holds i64"):
    kernels.count[1, 32](OnGpu(32, "int64"))
with iron.device("cpu"), pytest.raises(iron.UsageError, match="its tensors are on cuda:0"):
    kernels.count[1, 32](OnGpu(32, "int32"))
with iron.device("cuda:0"):
    kernels.count[1, 32](OnGpu(32, "int32"))


def launches_of(call, *arguments, **keywords):
    before = [driver.mock_launches_on(gpu) for gpu in (0, 1)]
    call(*arguments, **keywords)
    return [driver.mock_launches_on(gpu) - before[gpu] for gpu in (0, 1)]


def shift_on(gpu):
    kernels.shift[2, 64](OnGpu(100, gpu=gpu), OnGpu(100, gpu=gpu), 1, **rest)


# Each launch goes to its tensors' GPU, with code and scratch memory of that GPU's own.
assert [launches_of(shift_on, gpu) for gpu in (1, 0, 1)] == [[0, 1], [1, 0], [0, 1]]
assert launches_of(iron.ops.sum, OnGpu(1 << 22, gpu=1), out=OnGpu((), gpu=1)) == [0, 2]
with ThreadPoolExecutor(1) as other_thread:
    assert other_thread.submit(launches_of, shift_on, 1).result() == [0, 1]
with iron.device("cuda:1"):
    assert launches_of(shift_on, 1) == [0, 1]
    with pytest.raises(iron.UsageError, match="its tensors are on cuda:0"):
        shift_on(0)
with pytest.raises(iron.Error, match="the NVIDIA driver sees 2 GPUs"):
    shift_on(2)

# A long row takes scratch memory, which a new stream first needs while it is being captured.
row, total = OnGpu(1 << 22), OnGpu(())
iron.ops.sum(row, out=total)
driver.cuStreamCreate(ctypes.byref(stream))
driver.cuStreamBeginCapture_v2(stream)
iron.ops.sum(row, out=total)
print("launched")
