"""Conversions of `tl.float8e4b15`, which NVIDIA's back end writes in PTX, for any device.

It is the top of an f16 whose exponent has lost its highest bit, and has no infinity or NaN.
"""

from typing import Any

import triton.language as tl

_HIGHEST_AS_F16 = 0x3F00


def convert(value: Any, to: Any, rounding: Any = None, *, _semantic: Any) -> Any:
    ops = _semantic

    def number(bits: int) -> Any:
        return ops.scalar_constant(bits, tl.uint16)

    if value.dtype.is_fp8e4b15():
        byte = ops.cast(ops.bitcast(value, tl.uint8), tl.uint16)
        # Adding the sign to itself moves it up one place further than the rest.
        moved = ops.add(byte, ops.and_(byte, number(0x80)), False)
        return ops.cast(ops.bitcast(ops.shl(moved, number(7)), tl.float16), to.scalar)
    narrows = value.dtype.primitive_bitwidth > 16
    half = ops.bitcast(ops.cast(value, tl.float16, "rtz" if narrows else None), tl.uint16)
    size = ops.minimum(
        ops.and_(half, number(0x7FFF)), number(_HIGHEST_AS_F16), tl.PropagateNan.NONE
    )
    rounded = ops.add(ops.add(size, size, False), number(0x80), False)
    signed = ops.or_(rounded, ops.and_(half, number(0x8000)))
    byte = ops.cast(ops.lshr(signed, number(8)), tl.uint8)
    return ops.bitcast(byte, tl.float8e4b15)
