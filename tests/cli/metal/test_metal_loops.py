"""Metal kernels on `cpu`: which run in vector loops, and that those do as fibers do."""

import os

import numpy as np
import pytest
from conftest import HERE, iron, marked_line
from random_metal import INPUTS, OUTPUTS, random_kernel

pytestmark = pytest.mark.usefixtures("sim")

SOURCE = HERE / "metal" / "loops.metal"
GRID = "--threads 150 --group-size 96"  # Its second group ends inside a SIMD-group.
WORDS = np.random.default_rng(0).integers(0, 1 << 32, INPUTS, np.uint32)
REALS = np.random.default_rng(1).uniform(-2, 2, INPUTS).astype(np.float32)
FIRST_SEED, SEEDS = map(int, os.environ.get("IRON_TEST_SEEDS", "0,6").split(","))


def launch(folder, way, kernel, flags=GRID, given=WORDS, source=SOURCE):
    np.save(folder / "in.npy", given)
    np.save(folder / "out.npy", np.zeros(1 << 14, given.dtype))
    flags += " --buffer in=in.npy --buffer out=out.npy --save out=out.npy"
    flags += " --device sim" if way == "sim" else " --device cpu"
    return iron(folder, "run", source, kernel, *flags.split(), IRON_METAL_THREADS=way)


def output(folder, *arguments, **keywords):
    done = launch(folder, *arguments, **keywords)
    assert done.returncode == 0, done.stderr
    return np.load(folder / "out.npy")


def compare(folder, *arguments, **keywords):
    loops, fibers = (output(folder, way, *arguments, **keywords) for way in ("loops", "fibers"))
    assert np.count_nonzero(fibers) > 50
    np.testing.assert_array_equal(loops.view(np.uint32), fibers.view(np.uint32))
    return loops


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + SEEDS))
def test_random_control_flow(tmp_path, seed):
    source = tmp_path / "tangle.metal"
    source.write_text(random_kernel(seed))
    for threads, group in [("700", "320"), ("37,11,3", "16,3,2")]:
        assert np.prod([int(side) for side in threads.split(",")]) * OUTPUTS <= 1 << 14
        compare(tmp_path, "tangle", f"--threads {threads} --group-size {group}", source=source)


@pytest.mark.parametrize("kernel", ["conversions", "copies", "atomics"])
def test_each_kind_of_instruction(tmp_path, kernel):
    compare(tmp_path, kernel)


def test_a_sum_between_two_like_branches_has_every_lane(tmp_path):
    out = output(tmp_path, "loops", "sums")
    assert out[32:36].tolist() == [sum(range(32 + row, 64 + row)) for row in range(4)]


def test_matrices(tmp_path):
    compare(tmp_path, "matrices", "--groups 2 --group-size 64", np.round(REALS * 64))


def test_maths_is_within_four_steps_of_the_simulators(tmp_path):
    loops = compare(tmp_path, "maths", given=REALS)
    np.testing.assert_array_max_ulp(
        loops,
        output(tmp_path, "sim", "maths", f"{GRID} --no-fast-math", given=REALS),
        4,
    )


def test_a_threadgroup_argument_and_a_barrier_after_an_assertion(tmp_path):
    out = output(tmp_path, "loops", "reversal", f"{GRID} --threadgroup-memory 0=384")
    assert out[:150].tolist() == [*WORDS[95::-1], *WORDS[149:95:-1]]


def test_textures(tmp_path):
    image = REALS[: 9 * 40 * 4].reshape(9, 40, 4)
    np.save(tmp_path / "image.npy", image)
    flags = "--threads 41,9 --group-size 32,2 --texture image=image.npy"
    out = compare(tmp_path, "texels", flags, REALS)[: 9 * 41 * 2].reshape(9, 41, 2)
    assert out[:, :40, 0].tolist() == image[:, :, 1].tolist()


@pytest.mark.parametrize("way", ["loops", "fibers"])
def test_failures_name_the_line_and_the_thread(tmp_path, way):
    failed = launch(tmp_path, way, "asserts")
    assert failed.returncode == 1
    assert f"loops.metal:{marked_line('ASSERTS', SOURCE)}: `id != 77` is false" in failed.stderr
    assert "at program_id 77, 0, 0" in failed.stderr

    stuck = launch(tmp_path, way, "endless", f"{GRID} --timeout 0.2")
    assert stuck.returncode == 1
    line = marked_line("ENDLESS", SOURCE)
    assert f"loops.metal:{line}: timed out: thread 77 of group 0" in stuck.stderr


@pytest.mark.parametrize(
    ("kernel", "reason"),
    [
        ("divergent", "some threads may not reach this barrier"),
        ("polls", "this loop may be waiting for another thread"),
        ("logs", "it logs"),
        ("breaks", "this SIMD-group function is on the way out of a loop"),
    ],
)
def test_the_rest_falls_back_to_fibers(tmp_path, kernel, reason):
    assert output(tmp_path, "", kernel)[:151].tolist() == [1] * 150 + [0]
    refused = launch(tmp_path, "loops", kernel)
    assert refused.returncode == 2
    assert f"{kernel} needs fibers" in refused.stderr
    assert f"loops.metal:{marked_line(kernel.upper(), SOURCE)}: {reason}" in refused.stderr


def test_a_large_kernel_is_left_to_fibers(tmp_path):
    assert (
        "needs fibers: it has over 6000 instructions" in launch(tmp_path, "loops", "large").stderr
    )


def test_an_unknown_way_is_refused(tmp_path):
    done = launch(tmp_path, "quickly", "copies")
    assert done.returncode == 2
    assert "IRON_METAL_THREADS is 'quickly', and must be 'loops' or 'fibers'" in done.stderr
