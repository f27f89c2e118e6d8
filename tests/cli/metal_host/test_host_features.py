"""A correct host gets its results, and no finding."""

import sys

import pytest
from conftest import iron, succeeds
from hosts import build, needs_host

pytestmark = needs_host

CASES = ["buffers", "heaps", "textures", "libraries", "constants", "order", "sharing", "threads"]


@pytest.fixture(scope="module")
def features(tmp_path_factory):
    return build(tmp_path_factory.mktemp("features"), "features.m", "-fobjc-arc", "-Werror")


@pytest.mark.parametrize("device", ["sim", "cpu"])
@pytest.mark.parametrize("case", CASES)
def test_a_feature(features, case, device):
    done = succeeds(features(case, IRON_DEVICE=device))
    assert (done.stdout, done.stderr) == (f"Iron {device}\n", "")


def test_a_second_run_starts_no_compiler(features, tmp_path):
    def entries():
        succeeds(features("constants", IRON_CACHE_DIR=tmp_path))
        return {file.name: file.stat().st_ino for file in tmp_path.glob("*.so")}

    first = entries()
    assert len(first) == 1
    assert entries() == first


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("IRON_DEVICE", "cuda", "runs on sim or cpu"),
        ("IRON_ALLOW", "data-races", "did you mean 'data-race'"),
        ("IRON_BASELINE", "absent.txt", "absent.txt"),
        ("IRON_OUTPUT", "host.m", ".jsonl"),
        ("IRON_SEED", "-1", "whole number"),
    ],
)
def test_a_wrong_setting_stops_the_program(features, variable, value, words):
    done = features("buffers", **{variable: value})
    assert done.returncode == 2
    assert f"{variable}: " in done.stderr
    assert words in done.stderr


@pytest.mark.parametrize("options", [["-fobjc-arc"], ["-fobjc-arc", "-O2"], []])
def test_the_language(tmp_path, options):
    done = succeeds(build(tmp_path, "language.mm", "-std=c++17", *options, "-lstdc++")())
    assert (done.stdout, done.stderr) == ("done\n", "")


def test_cpp_sends_messages_and_stops_at_a_missing_class(tmp_path):
    host = build(tmp_path, "messages.cpp", "-lstdc++")
    assert succeeds(host("MTLCompileOptions")).stdout == "k 1024 2.5 0\n"
    done = host("MTLRenderPassDescriptor")
    assert done.returncode == 2
    assert "does not have +[MTLRenderPassDescriptor alloc]" in done.stderr


def test_a_library_that_python_loads_is_checked_too(tmp_path):
    build(tmp_path, "faults.m", "-fobjc-arc", "-shared", "-fPIC", '-DLIBRARY=@"default.metallib"')
    code = (
        "import ctypes as c; c.CDLL('./host').main(2, (c.c_char_p * 2)(b'', b'early-read'));"
        "print('end')"
    )
    done = iron(tmp_path, "-c", code, program=[sys.executable])
    assert done.returncode == 1
    assert "end" in done.stdout
    assert "host-race" in done.stderr
