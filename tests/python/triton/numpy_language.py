"""As much of `triton.language` as random kernels use, on NumPy.

It raises `Undefined` for a launch whose result Triton does not define, so that another is drawn.
"""

import functools
import itertools
from types import SimpleNamespace

import numpy as np


class Undefined(Exception):
    pass


class Tile(np.ndarray):
    """Integers divide towards zero, as in C."""

    def __mod__(self, divisor):
        if np.any(divisor == 0):
            raise Undefined
        return np.fmod(self, divisor)

    def __floordiv__(self, divisor):
        return np.floor_divide(self - self % divisor, divisor)

    def to(self, dtype):
        converted = self.astype(dtype)
        return converted.astype(np.int64) if converted.dtype.kind in "iu" else converted


def tile(value):
    return np.asarray(value).view(Tile)


class Memory:
    """It remembers which program last read and wrote each element."""

    NOBODY, SEVERAL, ATOMICS = -1, -2, -3

    def __init__(self, elements):
        self.elements = elements.copy()
        self.readers, self.writers = np.full((2, len(elements)), self.NOBODY)

    def admit(self, places, *histories, program):
        if ((places < 0) | (places >= len(self.elements))).any():
            raise Undefined
        if not all(np.isin(one[places], (self.NOBODY, program)).all() for one in histories):
            raise Undefined


class Pointer:
    __array_ufunc__ = None

    def __init__(self, memory, places):
        self.memory, self.places = memory, np.asarray(places)

    def __add__(self, steps):
        return Pointer(self.memory, self.places + np.asarray(steps))

    def __sub__(self, steps):
        return self + -steps


class Language(SimpleNamespace):
    float16, float32, int16, int64, uint32 = np.float16, np.float32, np.int16, np.int64, np.uint32

    def __init__(self):
        plain = np.minimum, np.maximum, np.where, np.arange, np.zeros, np.flip
        same = {function.__name__: function for function in plain}
        for name, reduce in {"sum": np.sum, "max": np.max, "argmax": np.argmax}.items():
            same[name] = lambda value, axis, keep_dims, f=reduce: f(value, axis, keepdims=keep_dims)
        same["reduce"] = lambda value, axis, combine, keep_dims: np.expand_dims(
            functools.reduce(combine, np.moveaxis(value, axis, 0)), axis
        )
        same["cumsum"] = lambda value, axis, reverse=False: (
            np.flip(np.flip(value, axis).cumsum(axis), axis) if reverse else value.cumsum(axis)
        )
        same["trans"] = np.transpose
        same["dot"] = lambda a, b, sums: sums + a.astype(np.float32) @ b.astype(np.float32)
        same["cdiv"] = lambda a, b: (a + b - 1) // b
        for name, function in same.items():
            setattr(self, name, lambda *all, f=function, **named: tile(f(*all, **named)))

    def run(self, kernel, grid, arguments):
        for self.program, self.place in enumerate(itertools.product(*map(range, grid))):
            kernel(*(one if isinstance(one, Pointer) else tile(one) for one in arguments))

    def program_id(self, axis):
        return tile(self.place[axis])

    def debug_barrier(self):
        pass

    def load(self, pointer, mask=True, other=0):
        memory = pointer.memory
        places, mask, other = np.broadcast_arrays(pointer.places, mask, other)
        read = places[mask]
        memory.admit(read, memory.writers, program=self.program)
        is_first = np.isin(memory.readers[read], (memory.NOBODY, self.program))
        memory.readers[read] = np.where(is_first, self.program, memory.SEVERAL)
        result = other.astype(memory.elements.dtype)
        result[mask] = memory.elements[read]
        return tile(result)

    def _write(self, pointer, value, mask, writer):
        memory = pointer.memory
        places, value, mask = np.broadcast_arrays(pointer.places, value, mask)
        memory.admit(places[mask], memory.readers, memory.writers, program=writer)
        memory.writers[places[mask]] = writer
        if np.abs(value[mask]).max(initial=0) > 2**16:  # Sums of these would be rounded.
            raise Undefined
        return places[mask], value[mask]

    def store(self, pointer, value, mask=True):
        places, values = self._write(pointer, value, mask, self.program)
        if len(np.unique(places)) < len(places):
            raise Undefined
        pointer.memory.elements[places] = values

    def atomic_add(self, pointer, value, mask=True):
        np.add.at(pointer.memory.elements, *self._write(pointer, value, mask, Memory.ATOMICS))
