"""libdevice's functions, against SciPy and exact arithmetic."""

import math
from fractions import Fraction

import numpy as np
import pytest
import torch
import triton
import triton.language as tl
from scipy import special
from triton.language.extra import libdevice

import iron

COUNT = 256
EDGES = [0.0, -0.0, 1.0, -1.0, 0.5, 2.0, -3.0, 2.5, math.inf, -math.inf, math.nan, 1e30, -1e-30]


@triton.jit
def call_each(out, a, b, c, NAMES: tl.constexpr, OPERANDS: tl.constexpr, COUNT: tl.constexpr):
    at = tl.arange(0, COUNT)
    x, y, z = tl.load(a + at), tl.load(b + at), tl.load(c + at)
    for k in tl.static_range(len(NAMES)):
        if OPERANDS[k] == 1:
            result = getattr(libdevice, NAMES[k])(x)
        elif OPERANDS[k] == 2:
            result = getattr(libdevice, NAMES[k])(x, y)
        else:
            result = getattr(libdevice, NAMES[k])(x, y, z)
        tl.store(out + k * COUNT + at, result)


def results(device, operands, arrays, dtype=None):
    """Call each function with as many of the arrays as `operands` says."""
    arrays = [*arrays, arrays[0], arrays[0]][:3]
    out = torch.from_numpy(np.zeros((len(operands), COUNT), dtype or arrays[0].dtype)).to(device)
    tensors = [torch.from_numpy(array).to(device) for array in arrays]
    names = tuple(tl.constexpr(name) for name in operands)
    counts = tuple(tl.constexpr(count) for count in operands.values())
    call_each[(1,)](out, *tensors, names, counts, COUNT)
    return dict(zip(operands, out.cpu().numpy(), strict=True))


def floats(dtype, seed):
    random = np.random.default_rng(seed)
    values = random.normal(size=COUNT) * 10 ** random.uniform(-2, 1.5, COUNT)
    values[: len(EDGES)] = np.roll(EDGES, seed)
    return values.astype(dtype)


def assert_near(found, expected, arrays, ulps):
    limits = np.finfo(arrays[0].dtype)
    wide = [array.astype(np.float64) for array in arrays]
    wrong = []
    for name, (count, function) in expected.items():
        with np.errstate(all="ignore"):
            right = np.asarray(function(*wide[:count])).astype(limits.dtype)
        near = np.isclose(found[name], right, ulps * limits.eps, limits.tiny, equal_nan=True)
        wrong += [(name, wide[0][k], found[name][k], right[k]) for k in np.flatnonzero(~near)[:3]]
    assert wrong == []


def check(device, expected, arrays, ulps):
    found = results(device, {name: row[0] for name, row in expected.items()}, arrays)
    assert_near(found, expected, arrays, ulps)


def sin_pi(x):
    whole = np.rint(x)
    return np.sin(np.pi * (x - whole)) * (1 - 2 * (whole % 2))


def remainder(x, y):
    return math.remainder(x, y) if math.isfinite(x) and y != 0 else math.nan


ELEMENTARY = {
    "tanh": (1, np.tanh),
    "log1p": (1, np.log1p),
    "asinh": (1, np.arcsinh),
    "acosh": (1, np.arccosh),
    "atanh": (1, np.arctanh),
    "cbrt": (1, np.cbrt),
    "rcbrt": (1, lambda x: 1 / np.cbrt(x)),
    "exp10": (1, lambda x: 10**x),
    "sinpi": (1, sin_pi),
    "cospi": (1, lambda x: sin_pi(0.5 - np.abs(x) % 2)),
    "logb": (1, lambda x: np.floor(np.log2(np.abs(x)))),
    "isnan": (1, np.isnan),
    "isinf": (1, np.isinf),
    "signbit": (1, np.signbit),
    "nearbyint": (1, np.rint),
    "pow": (2, np.power),
    "hypot": (2, np.hypot),
    "rhypot": (2, lambda x, y: 1 / np.hypot(x, y)),
    "fdim": (2, lambda x, y: np.where(x <= y, 0, x - y)),
    "remainder": (2, np.vectorize(remainder)),
    "norm3d": (3, lambda x, y, z: np.hypot(np.hypot(x, y), z)),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_elementary_functions_are_within_a_few_ulps(device, dtype):
    check(device, ELEMENTARY, [floats(dtype, seed) for seed in range(3)], 4)


def poles_as_nan(x):
    return np.where((x < 0) & (x == np.floor(x)), np.nan, special.gamma(x))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_special_functions(device, dtype):
    x = floats(dtype, 0)
    expected = {
        "erfc": (1, np.vectorize(math.erfc)),
        "erfcx": (1, special.erfcx),
        "normcdf": (1, special.ndtr),
        "tgamma": (1, poles_as_nan),
    }
    # SciPy's own lose as much in f64, far out.
    check(device, expected, [x], 6 if dtype == np.float32 else 1000)
    x[20:100] = np.geomspace(1e-36, 1, 80)
    x[100:120] = 1 - np.geomspace(2e-7, 0.5, 20)
    inverses = {"erfinv": special.erfinv, "erfcinv": special.erfcinv, "normcdfinv": special.ndtri}
    check(device, {name: (1, function) for name, function in inverses.items()}, [x], 6)


def test_functions_with_zeros_are_near_in_absolute_terms(checker):
    x = np.concatenate([np.linspace(-45, 45, COUNT - 5), [0, 1, 2, 1e-20, 700]])
    expected = {
        "lgamma": special.gammaln,
        "j0": special.j0,
        "j1": special.j1,
        "y0": special.y0,
        "y1": special.y1,
        "cyl_bessel_i0": special.i0,
        "cyl_bessel_i1": special.i1,
    }
    for name, found in results("cpu", dict.fromkeys(expected, 1), [x]).items():
        np.testing.assert_allclose(found, expected[name](x), 1e-14, 1e-14, err_msg=name)


def test_a_function_that_iron_lacks_is_named_with_its_line(checker):
    with pytest.raises(iron.Error, match=r"libdevice.py:\d+: .*__nv_jnf"):
        results("cpu", {"jn": 2}, [np.zeros(COUNT, np.int32), np.zeros(COUNT, np.float32)])


def test_the_fast_functions_are_near(device):
    expected = {
        "fast_expf": (1, np.exp),
        "fast_exp10f": (1, lambda x: 10**x),
        "fast_logf": (1, np.log),
        "saturatef": (1, lambda x: np.fmin(np.fmax(x, 0), 1)),
        "finitef": (1, np.isfinite),
        "fast_dividef": (2, np.divide),
    }
    check(device, expected, [floats(np.float32, seed) for seed in range(2)], 100)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_exponents_may_be_integers(device, dtype):
    x = floats(dtype, 0)
    reach = 2.4 * np.finfo(dtype).maxexp
    n = (np.random.default_rng(1).uniform(-1, 1, COUNT) ** 3 * reach).astype(np.int32)
    found = results(device, {"ldexp": 2, "pow": 2, "ilogb": 1}, [x, n])
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(found["ldexp"], np.ldexp(x, n))
    assert_near(found, {"pow": (2, np.power)}, [x, n], 4)
    np.testing.assert_array_equal(found["ilogb"][11:], np.frexp(x[11:])[1] - 1)


def rounded(exact, mode, dtype):
    """Return the float on one side of a fraction."""
    highest = Fraction(float(np.finfo(dtype).max))
    near = dtype(float(max(-highest, min(exact, highest))))
    goes_up = mode == "ru" or (mode == "rz" and exact < 0)
    is_right = Fraction(float(near)) >= exact if goes_up else Fraction(float(near)) <= exact
    with np.errstate(over="ignore"):
        return near if is_right else np.nextafter(near, dtype(math.inf if goes_up else -math.inf))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_directed_roundings_are_exact(device, dtype):
    formulas = {
        "add": (2, lambda x, y, z: x + y),
        "sub": (2, lambda x, y, z: x - y),
        "mul": (2, lambda x, y, z: x * y),
        "div": (2, lambda x, y, z: x / y),
        "rcp": (1, lambda x, y, z: 1 / x),
        "fma": (3, lambda x, y, z: x * y + z),
    }
    arrays = [np.nan_to_num(floats(dtype, seed), nan=7, posinf=3e38, neginf=9) for seed in range(3)]
    arrays = [np.where(array == 0, dtype(3), array) for array in arrays]
    modes = ("rz", "rd", "ru")
    counts = {f"{name}_{mode}": row[0] for name, row in formulas.items() for mode in modes}
    found = results(device, counts | {"nextafter": 2}, arrays)
    rows = [[Fraction(float(value)) for value in row] for row in zip(*arrays, strict=True)]
    for name in counts:
        right = [rounded(formulas[name[:3]][1](*row), name[4:], dtype) for row in rows]
        np.testing.assert_array_equal(found[name], right, name)
    np.testing.assert_array_equal(found["nextafter"], np.nextafter(*arrays[:2]))


def test_conversions_round_as_their_names_say(device):
    x = np.nan_to_num(floats(np.float32, 0), nan=-2.5).clip(-1e9, 1e9)
    expected = {
        "llrint": np.rint(x),
        "llround": np.trunc(x.astype(np.float64) + np.copysign(0.5, x)),
        "float2int_rd": np.floor(x),
        "float2ll_ru": np.ceil(x),
        "float_as_int": x.view(np.int32),
    }
    for name, found in results(device, dict.fromkeys(expected, 1), [x], np.int64).items():
        np.testing.assert_array_equal(found, expected[name], name)
    n = np.random.default_rng(0).integers(-(2**63), 2**63, COUNT) >> np.arange(COUNT) % 64
    n[0] = 2**63 - 1
    names = {f"ll2float_{mode}": 1 for mode in ("rz", "rd", "ru")}
    for name, found in results(device, names, [n], np.float32).items():
        right = [rounded(Fraction(int(value)), name[-2:], np.float32) for value in n]
        np.testing.assert_array_equal(found, right, name)


def test_integer_functions(device):
    def low_24(x):
        return (x + 2**23) % 2**24 - 2**23

    def byte_perm(x, y, z):
        pool = (x % 2**32).to_bytes(4, "little") + (y % 2**32).to_bytes(4, "little")
        return int.from_bytes([pool[z >> 4 * k & 7] for k in range(4)], "little")

    expected = {
        "clz": (1, lambda x: 32 - (x % 2**32).bit_length()),
        "popc": (1, lambda x: (x % 2**32).bit_count()),
        "ffs": (1, lambda x: (x & -x).bit_length()),
        "brev": (1, lambda x: int(f"{x % 2**32:032b}"[::-1], 2)),
        "mulhi": (2, lambda x, y: x * y >> 32),
        "mul24": (2, lambda x, y: low_24(x) * low_24(y)),
        "hadd": (2, lambda x, y: (x + y) >> 1),
        "rhadd": (2, lambda x, y: (x + y + 1) >> 1),
        "byte_perm": (3, byte_perm),
    }
    arrays = np.random.default_rng(0).integers(-(2**31), 2**31, (3, COUNT), np.int32)
    arrays[0, :3] = 0, -1, 1 << 20
    found = results(device, {name: row[0] for name, row in expected.items()}, arrays)
    for name, (count, function) in expected.items():
        right = [function(*row) % 2**32 for row in arrays[:count].T.tolist()]
        assert found[name].view(np.uint32).tolist() == right, name


@triton.jit
def add_by_ptx(out, a):
    at = tl.arange(0, 512)
    sums = tl.inline_asm_elementwise(
        "add.u32 $0, $1, 0x01020304;", "=r,r", [tl.load(a + at)], tl.int8, is_pure=True, pack=4
    )
    tl.store(out + at, sums)


def test_inline_assembly_runs_on_cuda(gpu):
    a = torch.randint(0, 100, (512,), dtype=torch.int8, device=gpu)
    out = torch.empty_like(a)
    add_by_ptx[(1,)](out, a)
    assert (out - a).cpu().bincount().tolist() == [0, 128, 128, 128, 128]


@pytest.mark.parametrize("name", ["cpu", "sim"])
def test_inline_assembly_is_refused_elsewhere(name):
    a = torch.zeros(512, dtype=torch.int8)
    with iron.device(name), pytest.raises(iron.Error, match=r"libdevice.py:\d+.*inline assembly"):
        add_by_ptx[(1,)](a.clone(), a)
