"""`iron run`: binding, results, findings and wrong calls."""

import numpy as np
import pytest
from conftest import METAL, marked_line, records

X = np.arange(4, dtype=np.float32)
SCALE = "--buffer x=x.npy --buffer out=zeros:f32:4"
FIELDS = "--buffer out=zeros:i64:6 --save out=out.npy --constant size=1,2,3 --constant list=0,0,0,9"


@pytest.mark.parametrize(
    "flags",
    [
        f"{SCALE} --constant factor=2.5 --save 1=out.npy",
        "--buffer 0=x.npy --buffer 1=random:f32:4 --constant 2=2.5 --save out=out.npy",
        "--buffer 0=x.npy --buffer out=x.npy --buffer 2=f32:2.5 --save 1=out.npy",
    ],
)
def test_a_key_is_a_name_or_an_index(run, tmp_path, flags, where):
    done = run("scale", 4, f"{flags} --device {where}", x=X)
    assert (done.returncode, done.stderr) == (0, "")
    assert np.load(tmp_path / "out.npy").tolist() == [0, 2.5, 5, 7.5]


@pytest.mark.parametrize("grid", ["--groups 0", "--threads 3,0"])
def test_an_empty_grid_launches_nothing(run, tmp_path, grid, where):
    flags = f"{SCALE} --constant factor=2 --save out=out.npy {grid} --group-size 4 --device {where}"
    assert run("scale", None, flags, x=X).returncode == 0
    assert np.load(tmp_path / "out.npy").tolist() == [0, 0, 0, 0]


def test_parameters_can_share_an_array(run, tmp_path):
    flags = "--constant factor=10 --save out=out.npy --buffer out=@x"
    assert run("scale", 4, f"{flags} --buffer 0=x.npy", x=X).returncode == 0
    assert np.load(tmp_path / "out.npy").tolist() == [0, 10, 20, 30]
    assert "[data-race" in run("scale", 3, f"{flags}+4 --buffer 0=x.npy").stderr

    flags = "--constant factor=10 --buffer pool=x.npy --buffer x=@pool+8 --buffer 1=@pool"
    done = run("scale", 2, f"{flags} --save pool=out.npy")
    assert (done.returncode, done.stderr) == (0, "")
    assert np.load(tmp_path / "out.npy").tolist() == [20, 30, 2, 3]


def test_threads_launches_exactly_that_many(run, tmp_path):
    flags = "--threads 5 --group-size 4 --buffer 0=a.npy --save 0=a.npy"
    assert run("twice_int", None, flags, a=np.ones(7, np.int32)).returncode == 0
    assert np.load(tmp_path / "a.npy").tolist() == [2, 2, 2, 2, 2, 1, 1]


def test_expect_compares_within_the_tolerance(run):
    flags = f"{SCALE} --constant factor=1.001 --expect out=x.npy"
    failed = run("scale", 4, flags, x=X)
    assert failed.returncode == 1
    assert "3 of 4 elements differ; the worst is out[" in failed.stderr
    [test] = records(run("scale", 4, f"{flags} --tol 0.002 --json"), "test")
    assert (test["name"], test["device"], test["passed"]) == ("scale", "sim", True)
    assert test["max_err"] == pytest.approx(0.003, rel=1e-3)


@pytest.mark.parametrize(
    ("flags", "x", "reason"),
    [
        ("--constant factor=0 --expect out=x.npy --tol 2", X, "would pass zeros for all of 'out'"),
        ("--constant factor=1 --expect out=x.npy", X * np.float32("nan"), "'out' is NaN"),
        ("--constant factor=9 --expect x=x.npy", X, "expects nothing that the kernel writes"),
    ],
)
def test_an_expectation_that_could_not_fail_does_unless_allowed(run, flags, x, reason):
    done = run("scale", 4, f"{SCALE} {flags}", x=x)
    assert (done.returncode, reason in done.stderr) == (1, True), done.stderr
    assert run("scale", 4, f"{SCALE} {flags} --allow-weak-check").returncode == 0


def test_a_buffer_that_is_only_expected_starts_unwritten(run):
    flags = "--buffer x=x.npy --constant factor=1 --expect out=x.npy"
    assert run("scale", 4, flags, x=X).returncode == 0
    assert "out[3]: got nan (perhaps never written)" in run("scale", 3, flags).stderr
    [finding] = records(run("accumulate", 4, "--expect out=x.npy --json"), "finding")
    assert (finding["kind"], finding["line"]) == ("uninitialized-read", marked_line("READS"))


def test_constants_fill_structs_vectors_and_arrays(run, tmp_path):
    settings = ["tag=-5", "strides=1,2,3", "strides[2]=0x100000000", "inner.weight=1.5"]
    settings += ["corner.x=0", "corner.y=-7"]
    done = run("fields", 1, FIELDS + "".join(f" --constant args.{text}" for text in settings))
    assert (done.returncode, done.stderr) == (0, "")
    assert np.load(tmp_path / "out.npy").tolist() == [-5, 1 << 32, 6, -7, 3, 9]


def test_a_field_that_is_not_set_is_named_and_may_not_be_read(run):
    done = run("fields", 1, f"{FIELDS} --constant args.tag=1 --constant args.corner.x=1")
    assert "no value for args.strides, args.inner.weight, part of args.corner" in done.stderr
    assert "[uninitialized-read" in done.stderr
    assert done.returncode == 1


@pytest.mark.parametrize(
    ("flags", "result"),
    [
        ("--constant has_bias=false --constant steps=3,4", 112),
        ("--constant 3=true --constant 7=3,5 --buffer 3=i32:1000", 1115),
    ],
)
def test_an_index_is_a_function_constant_before_it_is_a_buffer(run, tmp_path, flags, result):
    done = run("special", 1, f"{flags} --constant 1=100 --buffer 0=i32:0 --save 0=out.npy")
    assert (done.returncode, done.stderr) == (0, "")
    assert np.load(tmp_path / "out.npy").tolist() == [result]


def test_threadgroup_memory_has_the_length_that_is_given(run):
    flags = "--buffer 0=a.npy --expect 0=b.npy --json --threadgroup-memory"
    a = np.arange(8, dtype=np.int32)
    assert run("reverse", 8, f"{flags} 0=32", a=a, b=a[::-1]).returncode == 0
    for length, kind in [(16, "out-of-bounds"), (32784, "limit")]:
        done = run("reverse", 8, f"{flags} held={length}")
        assert done.returncode == 1
        assert records(done, "finding")[0]["kind"] == kind


@pytest.mark.parametrize(("words", "last"), [("nearest", 2), ("linear,repeat", 0)])
def test_textures_and_samplers_bind(run, tmp_path, words, last):
    picture = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    flags = f"--texture 0=p.npy --buffer shifted=zeros:f32:2x3x4 --sampler how={words}"
    done = run("shift", "3,2", f"{flags} --save shifted=out.npy", p=picture)
    assert (done.returncode, done.stderr) == (0, "")
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), picture[:, [1, 2, last]], atol=1e-4)


def test_a_finding_is_a_record_or_reads_like_a_compiler_error(run, tmp_path):
    flags = "--buffer out=u32:9 --save out=out.npy"
    done = run("racy", 64, f"{flags} --json")
    assert done.returncode == 1
    assert [record["type"] for record in records(done)] == ["start", "finding", "test", "done"]
    [race] = records(done, "finding")
    line = marked_line("RACE")
    assert (race["kind"], race["file"], race["line"]) == ("data-race", str(METAL), line)
    assert (race["other_file"], race["other_line"]) == (str(METAL), line)
    assert np.load(tmp_path / "out.npy").tolist() != [9]

    shown = run("racy", 64, flags).stderr
    assert f"{METAL}:{line}:{race['column']}: error: {race['message']} [data-race" in shown
    assert f"note: {race['other_message']}\n" in shown
    assert "out[0] = i;" in shown
    for leniency in ["--allow misaligned,data-race", "--device cpu"]:
        assert run("racy", 64, f"{flags} {leniency}").returncode == 0


def test_a_seed_picks_a_schedule(run, tmp_path):
    def order(seed):
        flags = "--buffer next=u32:0 --buffer out=zeros:u32:256 --save out=out.npy"
        assert run("tickets", 256, f"{flags} --seed {seed}").returncode == 0
        return np.load(tmp_path / "out.npy").tolist()

    assert order(0) != order(5) == order(5)


def test_too_large_a_group_is_a_finding_on_sim(run):
    flags = "--buffer 0=zeros:i32:2048 --json"
    done = run("twice_int", "64,32", flags)
    assert done.returncode == 1
    assert [finding["kind"] for finding in records(done, "finding")] == ["limit"]
    refused = run("twice_int", "64,32", f"{flags} --device cpu")
    assert refused.returncode == 2
    assert "the limit is 1024 threads" in refused.stderr


@pytest.mark.parametrize(("kernel", "mark"), [("endless", "SPINS"), ("asserts", "ASSERTS")])
def test_a_launch_that_stops_early_names_its_line_and_saves_nothing(run, tmp_path, kernel, mark):
    done = run(kernel, 4, "--buffer 0=zeros:u32:4 --save 0=out.npy --timeout 0.2")
    assert done.returncode == 1
    assert f"kernels.metal:{marked_line(mark)}" in done.stderr
    assert not (tmp_path / "out.npy").exists()


def test_a_crash_on_cpu_points_to_sim(run):
    flags = "--threads 100000000 --group-size 256 --buffer 0=zeros:i32:4 --device cpu"
    done = run("twice_int", None, flags)
    assert done.returncode == 1
    assert "twice_int crashed" in done.stderr
    assert "--device sim" in done.stderr


def test_a_key_that_the_kernel_lacks_is_a_warning(run):
    done = run("twice_int", 1, "--buffer 0=i32:1 --buffer dtaa=i32:1 --constant step=1")
    assert done.returncode == 0
    assert "twice_int has no buffer 'dtaa'; did you mean 'data'?" in done.stderr
    assert "no scalar or constant named 'step'; did you mean 'steps'?" in done.stderr


@pytest.mark.parametrize(
    ("kernel", "flags", "words"),
    [
        ("sacle", "", "did you mean 'scale'"),
        ("scale", SCALE, "add --buffer factor=FILE.npy or --constant factor=VALUE"),
        ("scale", "--buffer 1=x.npy --constant 2=1", "scale needs its parameter 'x'"),
        ("scale", f"{SCALE} --buffer 0=x.npy", "'x' is given twice"),
        ("scale", f"{SCALE} --constant 2=1 --buffer 2=f32:1", "'factor' is given twice"),
        ("scale", f"{SCALE} --constant factor=much", "--constant takes NAME=NUMBER"),
        ("scale", f"{SCALE} --constant 2=1 --save uot=o.npy", "did you mean 'out'?"),
        ("scale", f"{SCALE} --constant 2=1 --save out=.", "it is a folder"),
        ("scale", "--buffer 1=zeros:f32:5 --expect 1=x.npy", "has 16 bytes of f32, and the buffer"),
        ("scale", "--buffer 0=@out --buffer 1=@x", "no --buffer gives an array for 'out'"),
        ("scale", "--buffer 0=x.npy --buffer 1=@0+20", "starts at byte 20"),
        ("scale", "--buffer x.npy", "--buffer takes KEY=FILE.npy"),
        ("scale", "--buffer 0=absent.npy", "cannot read absent.npy"),
        ("scale", "--buffer 0=zeros:f32", "write zeros:DTYPE:LENGTH"),
        ("scale", "--buffer 0=zeros:f32:99999999x99999999", "limit of 1 TiB"),
        ("scale", "--buffer 0=f64:1", "unknown dtype 'f64'"),
        ("scale", "--allow race", "unknown kind of finding 'race'"),
        ("scale", "--tol -1", "--tol takes a finite number"),
        ("scale", "--device sim,cpu", "takes one device"),
        ("scale", "--threads 4", "excludes"),
        ("twice_int", "--buffer 0=i32:1.5", "i32 cannot hold 1.5"),
        ("special", "--buffer 0=i32:0 --constant 1=1 --constant has_bias=0", "steps"),
        ("fields", f"{FIELDS} --constant args.tag=200", "'args.tag' is i8, which cannot hold 200"),
        ("reverse", "--buffer 0=i32:0", "add --threadgroup-memory 0=BYTES"),
        ("shift", "--texture 0=x.npy", "HxW or HxWxC"),
        ("shift", "--texture 0=zeros:f32:2x2x3", "1, 2 or 4 channels"),
        ("shift", "--sampler 0=lienar", "did you mean 'linear'?"),
    ],
)
def test_a_wrong_call_exits_2_and_says_why(run, kernel, flags, words):
    done = run(kernel, 1, f"{flags} --json", x=X)
    assert done.returncode == 2
    assert words in done.stderr
    assert records(done, "test") == []


@pytest.mark.parametrize(
    ("grid", "words"),
    [
        ("--group-size 4", "needs a grid"),
        ("--groups 1", "--group-size is required"),
        ("--groups 1 --group-size 0", "a group needs at least one thread"),
        ("--groups -1 --group-size 4", "in whole numbers"),
        ("--groups 1,1,1,1 --group-size 4", "at most three sizes"),
        ("--groups 1 --group-size 4294967296,4294967296", "the limit is 1024 threads"),
    ],
)
def test_a_wrong_grid_exits_2(run, grid, words):
    done = run("scale", None, grid)
    assert done.returncode == 2
    assert words in done.stderr
