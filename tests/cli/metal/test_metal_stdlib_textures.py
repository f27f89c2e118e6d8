"""Textures in the Metal standard library, against NumPy."""

import numpy as np
import pytest
from conftest import records
from metal_stdlib import SCALARS, launch

pytestmark = pytest.mark.usefixtures("stdlib_device")

HEIGHT, WIDTH = 4, 6


def copy(folder, texel, source, target, *flags, threads=f"{WIDTH},{HEIGHT}"):
    return launch(
        folder,
        "textures.metal",
        "copy",
        threads,
        *("-D", f"TEXEL={texel}", *flags),
        textures=("source", "target"),
        source=source,
        target=target,
        seen=np.zeros((HEIGHT + 1, WIDTH, 4), SCALARS[texel]),
    )


@pytest.mark.parametrize(
    ("texel", "stored", "channels"),
    [
        ("float", np.float32, 4),
        ("float", np.float16, 2),
        ("float", np.uint8, 4),
        ("float", np.int16, 4),
        ("half", np.uint8, 1),
        ("uint", np.uint8, 4),
        ("int", np.int8, 2),
    ],
)
def test_reads_and_writes_convert_the_format(tmp_path, texel, stored, channels):
    limits = np.iinfo(stored if np.issubdtype(stored, np.integer) else np.int8)
    normalized = texel in ("float", "half") and np.issubdtype(stored, np.integer)
    scale = limits.max if normalized else 1
    shape = (HEIGHT, WIDTH, channels)
    source = np.random.default_rng(7).integers(limits.min + 1, limits.max, shape).astype(stored)

    done, arrays = copy(tmp_path, texel, source, np.zeros((HEIGHT, WIDTH, 4), stored))
    assert done.returncode == 0, done.stdout + done.stderr

    read = np.zeros((HEIGHT, WIDTH, 4)) + np.array([0, 0, 0, scale])
    read[..., :channels] = source
    np.testing.assert_array_equal(arrays["seen"][:HEIGHT], (read / scale).astype(SCALARS[texel]))
    written = 2 * read[::-1, :, [2, 1, 0, 3]]
    if np.issubdtype(stored, np.integer):
        written = written.clip(-scale if normalized and limits.min else limits.min, limits.max)
    np.testing.assert_array_equal(arrays["target"], written)


def test_outside_a_texture_reads_are_blank_and_writes_are_dropped(tmp_path, stdlib_device):
    source = np.full((HEIGHT, WIDTH), 3, np.float32)
    taller = f"{WIDTH},{HEIGHT + 1}"
    done, arrays = copy(tmp_path, "float", source, source, "--json", threads=taller)
    kinds = {finding["kind"] for finding in records(done, "finding")}
    assert kinds == ({"out-of-bounds"} if stdlib_device == "sim" else set())
    assert (arrays["seen"][HEIGHT] == [0, 0, 0, 1]).all()
    assert (arrays["target"] == 0).all()


def test_sampling(tmp_path):
    random = np.random.default_rng(8)
    image = random.random((HEIGHT, WIDTH, 4), np.float32)
    places = random.uniform(-1.5, 2.5, (256, 2)).astype(np.float32)
    done, arrays = launch(
        tmp_path,
        "textures.metal",
        "sample",
        len(places),
        *("-D", "TEXEL=float", "--sampler", "given=linear,repeat"),
        textures=("image",),
        image=image,
        places=places,
        out=np.zeros((len(places), 9, 4), np.float32),
    )
    assert done.returncode == 0, done.stdout + done.stderr

    # Addressing is a margin around the image.
    margin = 16
    x, y = (places.astype(np.float64) * [WIDTH, HEIGHT] + margin).T

    def padded(across, down=None, **fill):
        wide = np.pad(image, [(0, 0), (margin, margin), (0, 0)], across, **fill)
        return np.pad(wide, [(margin, margin), (0, 0), (0, 0)], down or across, **fill)

    def nearest(texels, dx=0.0, dy=0.0):
        return texels[(y + dy).astype(int), (x + dx).astype(int)]

    def linear(texels):
        s, t = (x[:, None] - 0.5) % 1, (y[:, None] - 0.5) % 1
        upper = nearest(texels, -0.5, -0.5) * (1 - s) + nearest(texels, 0.5, -0.5) * s
        lower = nearest(texels, -0.5, 0.5) * (1 - s) + nearest(texels, 0.5, 0.5) * s
        return upper * (1 - t) + lower * t

    edged = padded("edge")
    corners = [(-0.5, 0.5), (0.5, 0.5), (0.5, -0.5), (-0.5, -0.5)]
    expected = [
        nearest(edged),
        linear(padded("wrap", "symmetric")),
        nearest(padded("constant", constant_values=1)),
        linear(padded("constant")),
        linear(np.roll(padded("wrap"), (2, -1), axis=(0, 1))),
        nearest(edged),
        linear(edged),
        linear(edged),
        np.stack([nearest(edged, *corner)[:, 1] for corner in corners], axis=1),
    ]
    for row, want in enumerate(expected):
        np.testing.assert_allclose(arrays["out"][:, row], want, atol=1e-5, err_msg=f"out[{row}]")
