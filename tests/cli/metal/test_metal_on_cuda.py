"""What Metal files need on an NVIDIA GPU and not on the host. `sim` checks the tests themselves."""

import numpy as np
import pytest
from conftest import HERE, iron, marked_line

SOURCE = HERE / "metal" / "gpu.metal"
BEHAVIOUR = HERE / "metal" / "behaviour.metal"

pytestmark = pytest.mark.parametrize("where", ["sim", "cuda"], indirect=True)


@pytest.fixture
def launch(tmp_path, where):
    """Runs a kernel, and returns the last of its arrays as it ends up."""

    def run(kernel, flags, **arrays):
        for name, array in arrays.items():
            np.save(tmp_path / f"{name}.npy", array)
            flags += f" --buffer {name}={'bf16:' * ('bfloat' in kernel and name != 'c')}{name}.npy"
        flags += f" --save {list(arrays)[-1]}=saved.npy --device {where}"
        done = iron(tmp_path, "run", SOURCE, kernel, *flags.split())
        assert done.returncode == 0, done.stdout + done.stderr
        return np.load(tmp_path / "saved.npy")

    return run


@pytest.mark.parametrize(
    ("threads", "group"),
    [
        ((37, 11, 7), (8, 5, 3)),
        ((1, 2, 700), (1, 1, 512)),  # A block of CUDA's has at most 64 on z,
        ((1, 131_073, 1), (1, 2, 1)),  # and a grid 65,535 on y and z.
        ((1, 2, 65_537), (1, 1, 1)),
    ],
)
def test_every_thread_runs_once_and_knows_its_place(launch, threads, group):
    flags = "--threads {},{},{} --group-size {},{},{}".format(*threads, *group)
    got = launch("places", flags, out=np.zeros((*threads[::-1], 4), np.uint32))

    position = np.indices(threads[::-1])[::-1]
    whole, total = (np.reshape(size, (3, 1, 1, 1)) for size in (group, threads))
    size, own = np.minimum(whole, total - position // whole * whole), position % whole
    index = (own[2] * size[1] + own[1]) * size[0] + own[0]
    np.testing.assert_array_equal(got[..., 0], 0)
    np.testing.assert_array_equal(got[..., 1], size.prod(axis=0))
    np.testing.assert_array_equal(got[..., 2], ((total + whole - 1) // whole).prod())
    np.testing.assert_array_equal(got[..., 3], np.minimum(32, size.prod(axis=0) - index // 32 * 32))


@pytest.mark.parametrize(
    ("kernel", "operands", "sums", "limit"),
    [
        ("half_float_false", np.float16, np.float32, 500),
        ("half_half_true", np.float16, np.float16, 8),
        ("bfloat_float_true", np.float32, np.float32, 256),
        ("float_float_false", np.float32, np.float32, 2**17),  # Too many bits for tf32.
    ],
)
def test_products_of_integers_are_exact(launch, kernel, operands, sums, limit):
    random = np.random.default_rng(7)
    a = random.integers(-limit, limit, (24, 24))
    b, c = random.integers(-4, 5, (24, 24)), random.integers(-99, 99, (24, 16))
    stored = [(m.T if kernel.endswith("true") else m).astype(operands, order="C") for m in (a, b)]
    got = launch(kernel, "--groups 1 --group-size 32", a=stored[0], b=stored[1], c=c.astype(sums))
    np.testing.assert_array_equal(got, a @ b[:, :16] + c)


def test_a_product_has_metals_lanes(launch):
    lane = np.arange(32)[:, None]
    row, column = (lane // 4 & 4) + lane // 2 % 4, (lane // 4 & 2) * 2 + lane % 2 * 2 + [0, 1]
    a = np.arange(64).reshape(8, 8)
    arrays = {"in": a[row, column].astype(np.float16), "out": np.zeros((32, 2), np.float32)}
    got = launch("widened_product", "--groups 1 --group-size 32", **arrays)
    np.testing.assert_array_equal(got, (a @ a)[row, column])


def test_a_kernel_with_many_registers_still_runs_in_the_largest_group(launch):
    data = np.random.default_rng(8).integers(0, 9, (96, 1024)).astype(np.float32)
    got = launch("greedy", "--groups 1 --group-size 1024 --constant turns=2", data=data)
    for k in list(range(96)) * 2:
        data[k] += data[(k + 1) % 96]
    np.testing.assert_array_equal(got, data)


def test_a_constant_pointer_reaches_any_kind_of_constant(launch):
    flags = "--groups 1 --group-size 16 --constant step_size=10 --buffer given=u32:9,8,7,6"
    got = launch("tables", flags, out=np.zeros(16, np.uint32))
    assert got.tolist() == [2, 3, 5, 7, 9, 8, 7, 6, *range(10, 90, 10)]


def test_a_threads_own_constant_table_takes_any_index(launch):
    got = launch("own_table", "--groups 1 --group-size 8", out=np.zeros(8, np.int32))
    assert got.tolist() == [2, 6, 20, 56, 32, 96, 320, 896]


@pytest.mark.parametrize("stride", [8, 9, 12])
def test_a_struct_is_copied_from_any_alignment(launch, stride):
    rows = np.arange(32 * stride, dtype=np.float16).reshape(32, stride)
    arrays = {"in": rows, "out": np.zeros((32, 8), np.float16)}
    got = launch("copy_rows", f"--groups 1 --group-size 32 --constant stride={stride}", **arrays)
    np.testing.assert_array_equal(got, rows[:, :8])


def test_threadgroup_arguments_and_variables_do_not_overlap(launch):
    flags = "--groups 1 --group-size 3 --threadgroup-memory 0=16 --threadgroup-memory 1=16"
    assert launch("two_pools", flags, out=np.zeros(3, np.uint32)).tolist() == [135, 123, 111]


def test_lanes_that_have_returned_are_left_out(launch):
    data = np.arange(90, dtype=np.float32)
    got = launch("sums_in_step", "--groups 1 --group-size 64 --constant n=45", data=data)
    assert got[45:].tolist() == [sum(range(32))] * 32 + [sum(range(32, 45))] * 13


def test_logs_are_shown_and_a_failed_assertion_names_its_thread(tmp_path, where):
    flags = f"--groups 4 --group-size 1 --device {where}"
    done = iron(tmp_path, "run", BEHAVIOUR, "talkative", *flags.split())
    assert done.returncode == 1
    assert done.stderr.splitlines()[:4] == [f"{i}:  0.50 -1,2 0xff 100% %s" for i in range(4)]
    line = marked_line("ASSERTS", BEHAVIOUR)
    assert f":{line}: `i < 3` is false (in talkative, at program_id 3, 0, 0)" in done.stderr
