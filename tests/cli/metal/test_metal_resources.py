"""Textures of every type, argument buffers, and libraries of several files."""

import numpy as np
import pytest
from conftest import iron, records, refusal, succeeds, write
from metal_stdlib import launch, run

pytestmark = pytest.mark.usefixtures("stdlib_device")

RANDOM = np.random.default_rng(20)


def texels(*shape):
    return RANDOM.random(shape, np.float32)


@pytest.mark.parametrize(
    ("kind", "shape", "place"),
    [
        ("texture1d", (8,), "p.x"),
        ("texture_buffer", (8,), "p.x"),
        ("texture1d_array", (3, 8), "p.x, p.y"),
        ("texture2d_array", (2, 3, 4), "p.xy, p.z"),
        ("texture2d_array", (2, 3, 4), "ushort2(p.xy), p.z"),
        ("texture3d", (2, 3, 4), "p"),
        ("texturecube", (6, 2, 2), "p.xy, p.z"),
        ("texturecube_array", (12, 2, 2), "p.xy, p.z % 6, p.z / 6"),
    ],
)
def test_each_type_of_texture_is_read_and_written(tmp_path, kind, shape, place):
    source = texels(*shape, 4)
    arrays = run(
        tmp_path,
        "resources.metal",
        "double_texels",
        ",".join(map(str, shape[::-1])),
        *("-D", f"TEXTURE={kind}", "-D", f"PLACE={place}"),
        textures=("source", "target"),
        source=source,
        target=np.zeros_like(source),
    )
    np.testing.assert_array_equal(arrays["target"], 2 * source)


def test_a_layer_past_the_last_is_a_finding(tmp_path, stdlib_device):
    flags = ("-D", "TEXTURE=texture2d_array", "-D", "PLACE=p.xy, p.z", "--json")
    image = texels(2, 1, 1)
    done, _ = launch(
        tmp_path,
        "resources.metal",
        "double_texels",
        "1,1,3",
        *flags,
        textures=("source", "target"),
        source=image,
        target=image,
    )
    messages = [found["message"] for found in records(done, "finding")]
    assert any("texel (0, 0, 2) of source, which is 1 x 1 x 2" in text for text in messages) == (
        stdlib_device == "sim"
    )


def test_volumes_layers_and_cubes_are_sampled(tmp_path):
    volume, cube = texels(2, 2, 2), texels(6, 2, 2)
    out = run(
        tmp_path,
        "resources.metal",
        "sample_all",
        1,
        textures=("volume", "layers", "cube"),
        volume=volume,
        layers=volume,
        cube=cube,
        out=np.zeros(11, np.float32),
    )["out"]
    corners = [
        cube[0, 0, 0],
        cube[1, 0, 1],
        cube[2, 1, 1],
        cube[3, 0, 1],
        cube[4, 0, 1],
        cube[5, 0, 0],
    ]
    across_an_edge = (cube[4, :, 1].mean() + cube[0, :, 0].mean()) / 2
    expected = [
        volume.mean(),
        volume[0, 0, 0],
        volume[1].mean(),
        volume[1].mean(),
        *corners,
        across_an_edge,
    ]
    np.testing.assert_allclose(out, expected, rtol=1e-6)


def test_texture_atomics(tmp_path):
    counts = run(
        tmp_path,
        "resources.metal",
        "count",
        64,
        textures=("counts",),
        counts=np.zeros((3, 4), np.uint32),
    )["counts"]
    np.testing.assert_array_equal(counts, [[16] * 4, [60, 61, 62, 63], [9, 0, 0, 0]])


def test_arrays_of_textures_and_samplers(tmp_path):
    images = {f"images[{i}]": np.array([[i, 10.0 + i]], np.float32) for i in range(2)}
    flags = ("--sampler", "samplers[0]=nearest", "--sampler", "samplers[1]=linear")
    out = run(
        tmp_path,
        "resources.metal",
        "choose",
        2,
        *flags,
        textures=images,
        **images,
        out=np.zeros(2, np.float32),
    )["out"]
    np.testing.assert_array_equal(out, [10, 6])


def scale_list(folder, last_length):
    return launch(
        folder,
        "resources.metal",
        "scale_list",
        "4,2",
        *(
            "--constant",
            f"list.lengths=4,{last_length}",
            "--sampler",
            "list.filter=linear",
            "--json",
        ),
        textures=("list.factor",),
        **{
            "list.data[0]": np.ones(4, np.float32),
            "list.data[1]": np.ones(3, np.float32),
            "list.factor": np.array([[2, 4]], np.float32),
        },
    )


def test_an_argument_buffer_is_bound_member_by_member(tmp_path):
    done, arrays = scale_list(tmp_path, 2)
    succeeds(done)
    assert (arrays["list.data[0]"].tolist(), arrays["list.data[1]"].tolist()) == (
        [3] * 4,
        [3, 3, 1],
    )


def test_an_access_through_a_member_is_checked(tmp_path, stdlib_device):
    if stdlib_device != "sim":
        pytest.skip("only sim checks")
    found = records(scale_list(tmp_path, 4)[0], "finding")[0]
    assert "list.data[1][3], and list.data[1] has 3 elements" in found["message"]


def test_a_pointer_that_a_kernel_stores_can_be_followed(tmp_path):
    out = run(
        tmp_path,
        "resources.metal",
        "relay",
        2,
        table=np.zeros(2, np.uint64),
        out=np.zeros(2, np.float32),
    )["out"]
    assert out.tolist() == [1, 0]


LIBRARY = {
    "k.metal": "int helper(int); extern constant int base;\n"
    "kernel void k(device int* out) { *out = helper(base) + EXTRA; }",
    "helper.metal": "static int own() { return 2; } int deeper(int);\n"
    "int helper(int x) { return own() * deeper(x); }",
    "deeper.metal": "static int own() { return 1; } extern constant int base = 20;\n"
    "int deeper(int x) { return x + own(); }",
    "first.h": "#define EXTRA (__METAL_VERSION__ * 1000)",
}


def test_a_library_of_several_files(tmp_path, stdlib_device):
    write(tmp_path, LIBRARY)
    flags = ["-include", "first.h", "-std=metal3.1"]
    assert "'helper' has no definition" in refusal(iron(tmp_path, "check", "k.metal", *flags))
    checked = succeeds(iron(tmp_path, "check", "k.metal", "helper.metal", "deeper.metal", *flags))
    assert "helper.metal has no kernel" in checked.stderr
    flags += ["--link", "helper.metal", "--link", "deeper.metal", "--device", stdlib_device]
    flags += ["--threads", 1, "--group-size", 1, "--buffer", "out=i32:0", "--save", "out=out.npy"]
    for factor in (2, 3):  # An edit to a linked file is seen.
        write(tmp_path, {"helper.metal": LIBRARY["helper.metal"].replace("2", str(factor))})
        succeeds(iron(tmp_path, "run", "k.metal", "k", *flags))
        assert np.load(tmp_path / "out.npy").tolist() == [310_000 + 21 * factor]
