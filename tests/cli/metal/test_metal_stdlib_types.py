"""The Metal standard library's types, its logging, and what it refuses."""

import itertools

import numpy as np
import pytest
from conftest import iron
from metal_stdlib import KERNELS, check_table, launch, run

pytestmark = pytest.mark.usefixtures("stdlib_device")


def test_facts_about_types(tmp_path):
    done = iron(tmp_path, "check", KERNELS / "types.metal")
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_swizzle_reads_and_writes(tmp_path):
    operands = list(np.arange(12, dtype=np.int32).reshape(3, 1, 4))
    x, y, _ = operands
    table = {}
    for length in (2, 3, 4):
        for places in map(list, itertools.product(range(4), repeat=length)):
            names = "xyzw" if len(table) % 3 else "rgba"
            swizzle = "".join(names[place] for place in places)
            padding = [0] * (4 - length)
            table[f"int4(x.{swizzle}{', 0' * len(padding)})"] = [*x[0, places], *padding]
            if len(set(places)) == length:
                written = x.copy()
                written[0, places] += y[0, :length]
                table[f"out = x, out.{swizzle} += y.{'xyzw'[:length]}, out"] = written
    check_table(tmp_path, table, operands, "int4")


def test_swizzles_and_padding_draw_no_finding(tmp_path):
    out = run(tmp_path, "memory.metal", "share_a_vector", 2, out=np.zeros((2, 4), np.float32))[
        "out"
    ]
    assert out.tolist() == [[4, 6, 8, 1]] * 2


def test_logging_and_assertions(tmp_path):
    done, _ = launch(tmp_path, "logging.metal", "report", 1, value=np.array([-3], np.int32))
    assert done.returncode == 0, done.stdout + done.stderr
    assert "got -3 7 0.50 1.000000,2.000000" in done.stdout + done.stderr
    assert f"wide {-3 << 32}" in done.stdout + done.stderr

    done, _ = launch(tmp_path, "logging.metal", "report", 1, value=np.array([3], np.int32))
    assert done.returncode == 1
    assert "value[0] < 0" in done.stdout + done.stderr


def test_each_header_stands_alone(tmp_path):
    uses = {
        "metal_atomic": "metal::atomic_int a",
        "metal_integer": "metal::clz(INT_MAX)",
        "metal_limits": "metal::numeric_limits<float>::max() == FLT_MAX",
        "metal_math": "metal::sin(M_PI_F * INFINITY)",
        "metal_simdgroup_matrix": "metal::simdgroup_float8x8 m",
        "simd/simd.h": "simd::float3x3 m = matrix_float3x3(1)",
    }
    files = [tmp_path / f"{number}.metal" for number in range(len(uses))]
    for file, (header, use) in zip(files, uses.items(), strict=True):
        file.write_text(f"#include <{header}>\nkernel void k() {{ {use}; }}\n")
    done = iron(tmp_path, "check", *files)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("v.xx = 1", "setter"),
        ("v.xy.x = 1", "not assignable"),
        ("v.zyx[0] = 1", "const"),
        ("v = v + int4(1)", "invalid operands"),
        ("as_type<half>(v.x)", "same size"),
        ("simd_sum(1l)", "simd_sum"),
        ("atomic_load_explicit(counter, memory_order_seq_cst)", "only memory_order_relaxed"),
        ("image.write(0, uint2(0))", "needs access::write"),
        ("image.atomic_load(uint2(0))", "atomics need int or uint"),
        ("sampler s(reduction::minimum)", "does not support minimum filtering"),
    ],
)
def test_refusals(tmp_path, statement, words):
    (tmp_path / "bad.metal").write_text(
        "#include <metal_stdlib>\nusing namespace metal;\n"
        "kernel void k(device float4& v, device atomic_int* counter, texture2d<int> image) {\n"
        f"  {statement};\n}}\n"
    )
    done = iron(tmp_path, "check", "bad.metal")
    assert done.returncode == 2
    assert words in done.stdout + done.stderr
    assert "bad.metal:4" in done.stdout + done.stderr
