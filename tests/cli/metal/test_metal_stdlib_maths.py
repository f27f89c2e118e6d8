"""The Metal standard library's functions of floats and integers, against NumPy."""

import numpy as np
import pytest
from metal_stdlib import SCALARS, check_table

pytestmark = [
    pytest.mark.usefixtures("stdlib_device"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]

SPECIAL = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    -2.5,
    3.0,
    6e-8,
    -6e-8,
    1e-40,
    -1e-30,
    np.inf,
    -np.inf,
    np.nan,
]

UNARY = {
    "acos": np.arccos,
    "acosh": np.arccosh,
    "asin": np.arcsin,
    "asinh": np.arcsinh,
    "atan": np.arctan,
    "atanh": np.arctanh,
    "exp10": lambda x: 10**x,
    "round": lambda x: np.trunc(x + np.copysign(0.5, x)),
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "saturate": lambda x: np.fmin(np.fmax(x, 0), 1),
    "sign": lambda x: np.nan_to_num(np.sign(x)),
} | {
    name: getattr(np, name)
    for name in (
        *("abs", "ceil", "cos", "cosh", "exp", "exp2", "fabs", "floor", "log", "log10", "log2"),
        *("rint", "sin", "sinh", "sqrt", "tan", "tanh", "trunc"),
        *("isnan", "isinf", "isfinite", "signbit"),
    )
}

BINARY = {
    "atan2": np.arctan2,
    "copysign": np.copysign,
    "divide": np.divide,
    "fdim": lambda x, y: np.where(x <= y, 0, x - y),
    "fmax": np.fmax,
    "fmin": np.fmin,
    "fmod": np.fmod,
    "max": np.fmax,
    "min": np.fmin,
    "pow": np.power,
    "step": lambda edge, x: ~(x < edge),
    "isunordered": lambda x, y: np.isnan(x) | np.isnan(y),
    "isordered": lambda x, y: ~(np.isnan(x) | np.isnan(y)),
}


def uniform(scalar, shape=(64, 4), low=-3, high=3):
    return list(np.random.default_rng(1).uniform(low, high, (3, *shape)).astype(SCALARS[scalar]))


def exact(operands):
    return [operand.astype(np.float64) for operand in operands]


@pytest.mark.parametrize(("scalar", "rtol"), [("float", 1e-6), ("half", 1e-3)])
def test_maths_with_its_special_values(tmp_path, scalar, rtol):
    operands = uniform(scalar)
    pairs = np.array(np.meshgrid(SPECIAL, SPECIAL)).reshape(2, -1, 4)
    operands[0][: pairs.shape[1]], operands[1][: pairs.shape[1]] = pairs
    x, y, z = exact(operands)
    finite = np.isfinite(x)
    limits = np.finfo(SCALARS[scalar])
    no_limit = ((y == 0) & ((x == 0) | np.isinf(x))) | ((x == 1) & np.isinf(y)) | np.isnan(y)
    table = {f"{name}(x)": function(x) for name, function in UNARY.items()}
    table |= {f"{name}(x, y)": function(x, y) for name, function in BINARY.items()}
    table |= {
        "fma(x, y, z)": x * y + z,
        "fmax3(x, y, z)": np.fmax(x, np.fmax(y, z)),
        "min3(x, y, z)": np.fmin(x, np.fmin(y, z)),
        "clamp(x, -1, 2)": np.fmin(np.fmax(x, -1), 2),
        "powr(x, y)": np.where(~(x >= 0) | no_limit, np.nan, abs(x) ** y),
        "fract(x)": np.where(np.isinf(x), 0, np.minimum(x - np.floor(x), 1 - limits.epsneg)),
        "fract(x) < 1": ~np.isnan(x),
        "isnormal(x)": finite & (abs(x) >= limits.tiny),
        "ldexp(x, 3)": x * 8,
        "ldexp(x, int4(-1, 0, 1, 2))": x * [0.5, 1, 2, 4],
        "frexp(x, exponent)": np.frexp(x)[0],
        "frexp(x, exponent), exponent": np.where(finite, np.frexp(x)[1], 0),
        "clamp(ilogb(x), -99, 99)": np.nan_to_num(np.floor(np.log2(abs(x))), nan=-99).clip(-99, 99),
        "modf(x, out)": np.modf(x)[0],
        "modf(x, out), out": np.modf(x)[1],
        "sincos(x, out)": np.sin(x),
        "sincos(x, out), out": np.cos(x),
        "nextafter(x, y) - x": np.nextafter(*operands[:2]) - operands[0],
        "select(x, y, z > 0)": np.where(z > 0, y, x),
        "select(x, y, z.x > 0)": np.where(z[:, :1] > 0, y, x),
        "all(z > -2)": (z > -2).all(axis=1, keepdims=True),
        "any(z > 2)": (z > 2).any(axis=1, keepdims=True),
        "fast::exp(x)": np.exp(x),
        "precise::pow(x, 2)": x**2,
        "exp(x.y)": np.exp(x[:, 1:2]),
    }
    check_table(tmp_path, table, operands, f"{scalar}4", rtol=rtol)


def test_sixteen_bit_floats_round_at_each_step(tmp_path):
    def bfloat(values):
        bits = values.astype(np.float32).view(np.uint32)
        return ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32)

    operands = uniform("float", (32, 4))
    x, y, _ = map(bfloat, operands)
    p, q, _ = (operand.astype(np.float16) for operand in operands)
    table = {
        "bfloat4(x) * bfloat4(y) + 0.3": bfloat(bfloat(x * y) + bfloat(np.array([0.3]))),
        "half4(x) * half4(y) + 0.3": p * q + np.float16(0.3),
        "bfloat4(half4(x))": bfloat(p),
        "half4(bfloat4(x).xy, bfloat(x.z), x.w)": np.c_[x[:, :3], p[:, 3]].astype(np.float16),
        "sqrt(abs(bfloat4(x)))": bfloat(np.sqrt(abs(x))),
        "sqrt(abs(bfloat(x.x)))": np.sqrt(abs(x[:, :1])),
        "precise::sqrt(abs(half(x.x)))": np.sqrt(abs(p[:, :1]).astype(np.float32)),
        "simd_shuffle_xor(bfloat4(x), 1)": x[np.arange(32) ^ 1],
        "simd_max(bfloat4(x))": x.max(axis=0),
    }
    check_table(tmp_path, table, operands, "float4")


def test_interpolation_geometry_and_matrices(tmp_path):
    operands = uniform("float", (32, 3))
    x, y, z = exact(operands)

    def dot(a, b):
        return (a * b).sum(axis=1, keepdims=True)

    def unit(v):
        return v / np.sqrt(dot(v, v))

    t = np.clip((x + 1) / 3, 0, 1)
    cosine = dot(unit(x), unit(y))
    k = 1 - 1.25**2 * (1 - cosine**2)
    m = np.stack([x, y, z], axis=2)
    wide = np.stack([np.c_[x, y[:, 0]], np.c_[y, z[:, 1]], np.c_[z, x[:, 2]], [[1, 2, 3, 4]] * 32])

    def times(matrix, v):
        return np.einsum("nij,nj->ni", matrix, v)

    table = {
        "mix(x, y, 0.25)": 0.75 * x + 0.25 * y,
        "smoothstep(-1, 2, x)": t * t * (3 - 2 * t),
        "median3(x, y, z)": np.median([x, y, z], axis=0),
        "fmedian3(x, y, z)": np.median([x, y, z], axis=0),
        "sinpi(x)": np.sin(np.pi * x),
        "cospi(x)": np.cos(np.pi * x),
        "tanpi(x / 8)": np.tan(np.pi * x / 8),
        "(sinpi(rint(x * 1000)) == 0) && (cospi(rint(x * 1000) + 0.5) == 0)": 1,
        "dot(x, y)": dot(x, y),
        "cross(x, y)": np.cross(x, y),
        "length(x)": np.sqrt(dot(x, x)),
        "length_squared(x)": dot(x, x),
        "distance(x, y)": np.sqrt(dot(x - y, x - y)),
        "distance_squared(x, y)": dot(x - y, x - y),
        "fast::normalize(x)": unit(x),
        "faceforward(x, y, z)": np.where(dot(y, z) < 0, x, -x),
        "reflect(x, y)": x - 2 * dot(x, unit(y)) * unit(y),
        "refract(normalize(x), normalize(y), 1.25)": np.nan_to_num(
            1.25 * unit(x) - (1.25 * cosine + np.sqrt(k)) * unit(y)
        ),
        "float3x3(x, y, z) * y": times(m, y),
        "y * float3x3(x, y, z)": times(m.transpose(0, 2, 1), y),
        "(float3x3(x, y, z) * float3x3(z, x, y))[2]": times(m, y),
        "(2 * float3x3(x, y, z) - float3x3(3))[1]": 2 * y - [0, 3, 0],
        "float2x3(x, y) * z.xy": x * z[:, :1] + y * z[:, 1:2],
        "transpose(float3x2(x.xy, y.xy, z.xy))[1]": m[:, 1],
        "float2x3(1, 2, 3, 4, 5, 6)[1]": [4, 5, 6],
        "half3x3(float3x3(x, y, z))[2]": z.astype(np.float16),
        "out = y, out *= float3x3(x, y, z)": times(m.transpose(0, 2, 1), y),
        "determinant(float2x2(x.xy, y.xy))": np.linalg.det(m[:, :2, :2])[:, None],
        "determinant(float3x3(x, y, z))": np.linalg.det(m)[:, None],
        "determinant(float4x4({x, y.x}, {y, z.y}, {z, x.z}, {1, 2, 3, 4}))": np.linalg.det(
            wide.transpose(1, 0, 2)
        )[:, None],
    }
    check_table(tmp_path, table, operands, "packed_float3", rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("scalar", ["char", "ushort", "int", "uint", "long", "ulong"])
def test_integer_functions_and_operators(tmp_path, scalar):
    dtype = SCALARS[scalar]
    low, high, width = np.iinfo(dtype).min, np.iinfo(dtype).max, np.iinfo(dtype).bits
    operands = list(np.random.default_rng(2).integers(low, high, (3, 32, 2), dtype, endpoint=True))
    edges = np.array([low, low + 1, 0, 1, high], dtype)
    operands[0][:25, 0], operands[1][:25, 0] = np.repeat(edges, 5), np.tile(edges, 5)

    # Python's own integers, which cannot overflow.
    x, y, z = (operand.astype(object) for operand in operands)
    bits, count = x % 2**width, y % width

    def of_digits(function):
        return np.vectorize(lambda value: function(f"{value:0{width}b}"), [object])(bits)

    def wrapped(value):
        return (value.astype(object) - low) % 2**width + low

    field = bits >> 2 & 31
    table = {
        "abs(x)": abs(x),
        "absdiff(x, y)": abs(x - y),
        "addsat(x, y)": (x + y).clip(low, high),
        "subsat(x, y)": (x - y).clip(low, high),
        "madsat(x, y, z)": (x * y + z).clip(low, high),
        "hadd(x, y)": (x + y) >> 1,
        "rhadd(x, y)": (x + y + 1) >> 1,
        "mulhi(x, y)": x * y >> width,
        "madhi(x, y, z)": (x * y >> width) + z,
        "mad24(x & 7, y & 7, z & 63)": (x & 7) * (y & 7) + (z & 63),
        "clz(x)": of_digits(lambda digits: width - len(digits.lstrip("0"))),
        "ctz(x)": of_digits(lambda digits: width - len(digits.rstrip("0"))),
        "popcount(x)": of_digits(lambda digits: digits.count("1")),
        "reverse_bits(x)": of_digits(lambda digits: int(digits[::-1], 2)),
        "rotate(x, y)": bits << count | bits >> (width - count),
        "extract_bits(x, 2, 5)": field - (field & 16) * 2 if low else field,
        "extract_bits(x, 3, 0)": x * 0,
        f"extract_bits(x, 0, {width})": x,
        "insert_bits(x, y, 2, 5)": x & ~124 | (y & 31) << 2,
        f"insert_bits(x, y, 0, {width})": y,
        "max(x, y)": np.maximum(x, y),
        "min3(x, y, z)": np.minimum(x, np.minimum(y, z)),
        "median3(x, y, z)": np.sort([x, y, z], axis=0)[1],
        "clamp(x, 3, 90)": x.clip(3, 90),
        "x * y - z + 1": x * y - z + 1,
        "(x & 127) / 5 + (x & 127) % 5": (x & 127) // 5 + (x & 127) % 5,
        "-x ^ ~y | z": -x ^ ~y | z,
        "x << y": x << count,
        "x >> uint2(y)": x >> count,
        "out = x, out += y, out >>= 1, ++out": (wrapped(x + y) >> 1) + 1,
        "x < y || !z": (x < y) | (z == 0),
    }
    wrapped_table = {expression: wrapped(value) for expression, value in table.items()}
    check_table(tmp_path, wrapped_table, operands, f"{scalar}2")


def test_packing(tmp_path):
    operands = uniform("float", low=-1.2, high=1.2)
    operands[0][0] = np.nan
    x = np.nan_to_num(operands[0])

    def packed(values, widths, signed=False):
        most = 2 ** (np.array(widths) - signed) - 1
        clipped = values[:, : len(widths)].clip(-signed, 1)
        fields = np.rint(clipped * most.astype(np.float32)).astype(np.int64) % 2 ** np.array(widths)
        return (fields << np.cumsum([0, *widths[:-1]])).sum(axis=1)

    curved = np.where(x < 0.0031308, 12.92 * x, 1.055 * abs(x) ** (1 / 2.4) - 0.055)
    table = {
        "pack_float_to_unorm4x8(x)": packed(x, [8] * 4),
        "pack_float_to_snorm4x8(x)": packed(x, [8] * 4, True),
        "pack_float_to_unorm2x16(x.xy)": packed(x, [16] * 2),
        "pack_float_to_snorm2x16(x.xy)": packed(x, [16] * 2, True),
        "pack_float_to_unorm10a2(x)": packed(x, [10, 10, 10, 2]),
        "pack_float_to_unorm565(x.xyz)": packed(x, [5, 6, 5]),
        "pack_float_to_srgb_unorm4x8(x)": packed(np.c_[curved[:, :3], x[:, 3]], [8] * 4),
        "pack_half_to_unorm4x8(half4(x))": packed(x.astype(np.float16), [8] * 4),
    }
    check_table(tmp_path, table, operands, "float4", "uint")


def test_unpacking(tmp_path):
    operands = list(np.random.default_rng(3).integers(0, 2**32, (3, 64), np.uint32))
    operands[0][:2] = 0x80808080, 0x80008000
    x = operands[0][:, None]
    unorm = x.view(np.uint8) / 255
    linear = np.where(unorm <= 0.04045, unorm / 12.92, ((unorm + 0.055) / 1.055) ** 2.4)
    ten, five = np.array([1023, 1023, 1023, 3]), np.array([31, 63, 31, 31])
    table = {
        "unpack_unorm4x8_to_float(x)": unorm,
        "unpack_unorm4x8_to_half(x)": unorm.astype(np.float16),
        "unpack_snorm4x8_to_float(x)": np.maximum(x.view(np.int8) / 127, -1),
        "unpack_unorm2x16_to_float(x).xyxy": np.tile(x.view(np.uint16) / 65535, 2),
        "unpack_snorm2x16_to_float(x).xyxy": np.tile(np.maximum(x.view(np.int16) / 32767, -1), 2),
        "unpack_unorm10a2_to_float(x)": (x >> [0, 10, 20, 30] & ten) / ten,
        "unpack_unorm565_to_float(x).xyzz": (x >> [0, 5, 11, 11] & five) / five,
        "unpack_unorm4x8_srgb_to_float(x)": np.c_[linear[:, :3], unorm[:, 3]],
        "as_type<uchar4>(x)": x.view(np.uint8),
    }
    check_table(tmp_path, table, operands, "uint", "float4", rtol=1e-6)
