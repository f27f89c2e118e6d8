"""The .npy files of `iron run`, and which parameters they may bind to."""

import io

import numpy as np
import pytest

CUBE = np.arange(24).reshape(2, 3, 4)
RECORD = np.dtype([("tag", "i1"), ("in", [("é", "<f2", (2, 2))]), ("size", "<u8")], align=True)


def as_file(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def with_header(text, data=b""):
    return b"\x93NUMPY\2\0" + len(text).to_bytes(4, "little") + text.encode() + data


@pytest.mark.parametrize(
    ("array", "version"),
    [
        (CUBE.astype("<f2"), (1, 0)),
        (CUBE.astype("<u8"), (2, 0)),
        (CUBE.astype(">i4"), (3, 0)),
        (np.asfortranarray(CUBE.astype(">f8")), None),
        (np.asfortranarray(CUBE.astype("i1")), None),
        ((CUBE + 0.5j).astype(">c8"), None),
        (CUBE % 3 == 0, None),
        (np.array(7, np.int16), None),
        (np.frombuffer(bytes(range(2 * RECORD.itemsize)), RECORD), None),
        (np.frombuffer(bytes(range(6)), [("λ", "<u2")]), (3, 0)),
        (np.frombuffer(bytes(range(6)), "V2"), None),
    ],
    ids=range(11),
)
def test_a_kernel_sees_c_order_and_an_array_is_saved_as_it_came(run, tmp_path, array, version):
    (tmp_path / "in.npy").write_bytes(as_file(array, version))
    flags = f"--buffer 0=in.npy --buffer 1=zeros:u8:{array.nbytes} --save 0=a.npy --save 1=b.npy"
    done = run("copy_bytes", array.nbytes, flags)
    assert (done.returncode, done.stderr) == (0, "")
    same = np.load(tmp_path / "a.npy")
    assert (same.dtype, same.shape) == (array.dtype, array.shape)
    assert np.array_equal(same, array)
    native = array.byteswap() if array.dtype.byteorder == ">" else array
    assert np.load(tmp_path / "b.npy").tobytes() == native.tobytes()


def test_an_empty_array_binds_and_has_no_element(run):
    done = run("twice_int", 1, "--buffer 0=a.npy", a=np.zeros((3, 0), np.int32))
    assert "[out-of-bounds" in done.stderr


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_converted_array_is_saved_and_compared_by_value(run, tmp_path, dtype):
    a = np.array([[1, 1.001], [-3.5, 257]], dtype)
    flags = "--buffer 0=bf16:a.npy --save 0=out.npy --expect 0=want.npy"
    assert run("twice_bfloat", 4, flags, a=a, want=2 * a).returncode == 0
    saved = np.load(tmp_path / "out.npy")
    assert (saved.dtype, saved.tolist()) == (dtype, [[2, 2], [-7, 512]])
    assert run("twice_bfloat", 4, flags, want=2.1 * a).returncode == 1


def test_floats_of_two_widths_are_compared_in_the_narrower(run):
    a = np.array([1.0001, 2, 3, 4], np.float32)
    flags = "--buffer 0=a.npy --expect 0=want.npy --tol 0"
    assert run("twice_float4", 1, flags, a=a, want=(2 * a).astype("f2")).returncode == 0
    assert run("twice_float4", 1, flags, want=(2 * a).astype("f8")).returncode == 0
    assert run("twice_float4", 1, flags, want=np.array([2.0, 4, 6, 8])).returncode == 1


def test_raw_bytes_bind_to_anything_and_are_read_in_the_expected_dtype(run, tmp_path):
    a = np.array([1.5, -2, 3, 4], np.float32)
    (tmp_path / "a:b.bin").write_bytes(a.tobytes())
    flags = "--buffer 0=raw:a:b.bin --expect 0=want.npy --save 0=out.npy"
    assert run("twice_float4", 1, flags, want=2 * a + 1e-5).returncode == 0
    assert np.load(tmp_path / "out.npy").view(np.float32).tolist() == [3, -4, 6, 8]
    assert "data[1]: got -4, want 4" in run("twice_float4", 1, flags, want=abs(2 * a)).stderr


@pytest.mark.parametrize(
    ("kernel", "dtype", "status", "words"),
    [
        ("twice_float4", "f4", 0, None),
        ("twice_float4", "V4", 0, None),
        ("twice_uint2", "f2", 0, "holds f16, whose bits it takes as they are"),
        ("twice_float4", "f8", 2, "holds f64: to convert a file, write f32:FILE.npy"),
        ("twice_float4", "i4", 2, "holds i32"),
        ("twice_int", "u4", 2, "holds u32"),
        ("twice_int", "u1", 2, "holds u8"),
        ("twice_int", "i8", 2, "holds i64"),
        ("twice_bfloat", "f2", 2, "write bf16:FILE.npy"),
    ],
)
def test_a_dtype_has_to_suit_its_parameter(run, kernel, dtype, status, words):
    done = run(kernel, 1, "--buffer data=a.npy", a=np.zeros(16, dtype))
    assert done.returncode == status
    assert words in done.stderr if words else done.stderr == ""


def test_a_conversion_to_integers_loses_nothing(run):
    assert run("twice_int", 2, "--buffer 0=i32:a.npy", a=np.array([-3.0, 5.0])).returncode == 0
    for values in [[0, 1 << 40], [0, 0.5]]:
        done = run("twice_int", 2, "--buffer 0=i32:a.npy", a=np.array(values))
        assert done.returncode == 2
        assert f"element 1 is {values[1]}, which i32 cannot hold" in done.stderr


GOOD = as_file(np.zeros(4, np.int32))
SHAPED = "{'descr': '<i4', 'fortran_order': False, 'shape': %s}"


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        (b"", "not in the .npy format"),
        (b"PK\3\4", ".npz archive"),
        (GOOD[:7], "ends within its header"),
        (GOOD[:40], "ends within its header"),
        (GOOD[:-1], "needs 16 bytes of data, and it has 15"),
        (GOOD[:6] + b"\4" + GOOD[7:], "version 4"),
        (b"\x93NUMPY\2\0\xff\xff\xff\xff", "the limit is 1 MiB"),
        (with_header(SHAPED % "(4294967296, 4294967296)"), "limit of 1 TiB"),
        (with_header(SHAPED % "(-1,)"), "malformed"),
        (with_header("{'descr': '<i4', 'shape': ()}"), "has no 'fortran_order'"),
        (with_header("{'descr': " + "[('a', " * 50000), "malformed"),
        (with_header("{'descr': '\\"), "malformed"),
        (as_file(np.array([None])), "Python objects"),
        (as_file(np.array(["text"])), "no kernel can take its dtype, '<U4'"),
        (as_file(np.zeros(1, [("a", ">i4")])), "big-endian field"),
    ],
    ids=range(15),
)
def test_a_bad_file_is_refused_by_name(run, tmp_path, contents, words):
    (tmp_path / "bad.npy").write_bytes(contents)
    done = run("twice_int", 1, "--buffer 0=bad.npy")
    assert done.returncode == 2
    assert "cannot read bad.npy" in done.stderr
    assert words in done.stderr
