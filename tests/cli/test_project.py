"""The manifest, and when and how a project's runner is built."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import by_name, iron, make_project, records, succeeds


@pytest.mark.parametrize(
    ("manifest", "words"),
    [
        (
            "[bench]\n\nwarmup_itres = 5",
            ":3:1: unknown key 'warmup_itres' in [bench]; did you mean 'warmup_iters'?",
        ),
        ("[bnech]", ":1:2: unknown table 'bnech'; did you mean 'bench'?"),
        (
            "[runner]\nzzz = 1",
            ":2:1: unknown key 'zzz' in [runner]; "
            "the keys are flags, link_flags, libraries, cmake_args",
        ),
        ("[bench]\ndefault_tol = 1", ":2:1: the key 'default_tol' belongs in [test]"),
        ("name = 'x'", ":1:1: the key 'name' belongs in [project]"),
        ("test = 1", ":1:1: 'test' is a table"),
        (
            "[bench]\nbench_iters = 0",
            ":2:15: 'bench_iters' in [bench] must be a whole number from 1 to",
        ),
        ("[bench]\nwarmup_iters = '5'", ":2:16: 'warmup_iters' in [bench] must be a whole number"),
        ("[test]\ndefault_tol = nan", ":2:15: 'default_tol' in [test] must be a finite number"),
        ("[runner]\nflags = ['-O2', 3]", ":2:9: 'flags' in [runner] must be an array of strings"),
        ("[metal]\nfast_math = 1", ":2:13: 'fast_math' in [metal] must be true or false"),
        ("[project]\nname = demo", "\n    name = demo"),
        ("[project]\nname = “demo”", ":2:8: Error while parsing value"),
        ("[project]\nnäme = 'demo'", ":2:2: Error while parsing key-value pair"),
        ("#" * (2 << 20), "larger than the limit of 1 MiB"),
    ],
    ids=range(15),
)
def test_a_manifest_mistake_names_its_file_line_and_key(tmp_path, manifest, words):
    done = iron(make_project(tmp_path, manifest), "test", "--json")
    assert done.returncode == 2
    assert f"{tmp_path}/iron.toml" in done.stderr
    assert words in done.stderr
    assert words in records(done, "error")[0]["message"]


def test_a_missing_project_or_source_folder_is_explained(tmp_path):
    assert "there is no iron.toml in" in iron(tmp_path, "test").stderr
    (tmp_path / "iron.toml").touch()
    assert "has no src folder" in iron(tmp_path, "test").stderr


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src" / "exp.cpp").write_text("mine")
    assert iron(tmp_path, "init", ".").returncode == 2
    assert (tmp_path / "src" / "exp.cpp").read_text() == "mine"
    assert not (tmp_path / "iron.toml").exists()


def test_a_project_with_an_awkward_path_is_not_rebuilt(starter):
    assert succeeds(iron(starter, "test", "--list")).stderr == ""


def test_only_what_is_stale_is_rebuilt(tmp_path):
    project = tmp_path / "un café"
    iron(tmp_path, "init", project)

    def steps(status=0):
        done = iron(project, "test", "--device", "cpu", "-f", "exp")
        assert done.returncode == status, done.stdout + done.stderr
        return done.stderr

    with ThreadPoolExecutor(2) as pool:
        assert "".join(pool.map(steps, [0, 0])).count("Compiled exp.cpp") == 1
    assert steps() == ""

    source = project / "src" / "exp.cpp"
    original = source.read_text()
    source.write_text(original.replace("exp(load(input[i]))", "exp2(load(input[i]))"))
    assert steps(status=1) == "[1/2] Compiled exp.cpp\n[2/2] Linked the runner\n"

    source.write_text(original.replace("input[i]", "inptu[i]"))
    complaint = steps(status=2)
    assert "src/exp.cpp:9:" in complaint
    assert "was not declared" in complaint or "undeclared identifier" in complaint
    assert "\033" not in complaint
    assert "src/exp.cpp:9:" in records(iron(project, "test", "--json"), "error")[0]["message"]

    source.unlink()
    (project / "src" / "._junk.cpp").write_bytes(b"\0\5\26\7")
    (project / "src" / "deep").mkdir()
    (project / "src" / "deep" / "moved.cpp").write_text(original)
    assert "Compiled moved.cpp" in steps()

    project = shutil.move(project, tmp_path / "after")
    assert "Configuring" in steps()

    (project / "src" / "twin.cpp").write_text(original)
    assert "there is already a kernel named iron_exp, at src/" in iron(project, "inspect").stderr


FLAGGED = r"""
#include <iron/iron.h>
#include "answer.h"
using namespace iron;
IRON_KERNEL_T(fill, (u32), Tensor<T> out) { store(out[0], answer() + FROM_CMAKE); }
IRON_TEST(NAME, u32) {
  return TestSetup(fill::kernel_ir_for(dt))
      .expected(TestBuffer::from_values("out", {42}, dt))
      .grid_1d(1, 1);
}
"""


def test_runner_settings_reach_the_compiler_as_text(tmp_path):
    manifest = """[runner]
flags = ["-Iheaders", '-DNAME="a b; $HOME $<x> `id` \\\\ ]=]"']
link_flags = ["-Llib"]
libraries = ["answer"]
cmake_args = ["-DCMAKE_CXX_FLAGS=-DFROM_CMAKE=2"]
"""
    # It is saved as Windows would save it.
    project = make_project(
        tmp_path, "\ufeff" + manifest.replace("\n", "\r\n").rstrip(), flagged=FLAGGED
    )
    for folder in ["headers", "lib"]:
        (project / folder).mkdir()
    (project / "headers" / "answer.h").write_text("int answer();")
    subprocess.run(
        ["c++", "-xc++", "-c", "-", "-o", "answer.o"],
        input=b"int answer() { return 40; }",
        cwd=project,
        check=True,
    )
    subprocess.run(["ar", "rcs", "lib/libanswer.a", "answer.o"], cwd=project, check=True)
    done = iron(project, "test", "--device", "cpu", "--json")
    assert done.returncode == 0, done.stdout + done.stderr
    assert list(by_name(done, "test")) == ["a b; $HOME $<x> `id` \\ ]=]"]

    (project / "iron.toml").write_text(manifest.replace("a b;", "changed;"))
    assert "changed;" in iron(project, "test", "--list").stdout


def test_a_project_built_by_clang_gives_the_same_results(starter, tmp_path):
    clang = shutil.which("clang++-22") or shutil.which("clang++")
    if clang is None:
        pytest.skip("clang++ is not installed")
    iron(tmp_path, "init", ".")
    arguments = ["test", "--device", "cpu", "--json"]
    assert (
        records(iron(tmp_path, *arguments, CXX=clang), "test")
        == records(iron(starter, *arguments), "test")
        != []
    )
    assert succeeds(iron(tmp_path, "test", "--list", CXX=clang)).stderr == ""
