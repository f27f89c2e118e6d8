"""What runs is built from the files as they are now, whatever their times say."""

import os
import shutil
import subprocess

import pytest
from conftest import CXX, PREFIX, iron, make_project, succeeds, write

MANIFEST = """[runner]
flags = ["-Ifirst", "-Isecond", "-Iinclude"]
link_flags = ["-Lnear", "-Lfar"]
libraries = ["found", "libgiven.a"]
"""
# Listing the tests shows what was built, and compiles no kernel.
NAMED = """#include <iron/iron.h>
extern "C" const char *from_c(), *from_cc(), *from_cxx(), *found(), *given();
static std::string name() {
  return std::string(from_c()) + ' ' + from_cc() + ' ' + from_cxx() + ' ' + found() + ' ' + given();
}
IRON_TEST(name(), iron::f32) { throw 1; }
"""
WITH_HEADERS = """#include "deep/outer.h"
#define NAME "computed.h"
#include NAME
#if __has_include(<optional.h>)
#define OPTIONAL " present"
#else
#define OPTIONAL ""
#endif
extern "C" const char* from_cc() { return INNER " " COMPUTED OPTIONAL; }
"""
LINKED = "Linked the runner"


def returning(function, text):
    return f'const char* {function}(void) {{ return "{text}"; }}\n'


def backdated(folder, files):
    """Write files in place, with a time long past, as `cp -p` does."""
    write(folder, files)
    for name in files:
        os.utime(folder / name, (1e9, 1e9))


def library(path, function, text):
    path.parent.mkdir(exist_ok=True)
    is_shared = path.suffix == ".so"
    output = path if is_shared else path.with_suffix(".o")
    command = [CXX, "-xc", "-fPIC", "-shared" if is_shared else "-c", "-", "-o", output]
    subprocess.run(command, input=returning(function, text), text=True, check=True)
    if not is_shared:
        subprocess.run(["ar", "rcs", path, output], check=True)
    os.utime(path, (1e9, 1e9))


def build(project, **variables):
    """Return the words of the test's name, and the steps of the build."""
    done = succeeds(iron(project, "test", "--list", **variables))
    return done.stdout.split(), sorted(line.split("] ")[-1] for line in done.stderr.splitlines())


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = make_project(tmp_path_factory.mktemp("stale"), MANIFEST, named=NAMED)
    files = {
        "src/plain.c": returning("from_c", "c-1"),
        "src/headers.cc": WITH_HEADERS,
        "src/other.cxx": 'extern "C" ' + returning("from_cxx", "cxx-1"),
        "include/deep/outer.h": '#include "inner.h"\n',
        "include/inner.h": '#define INNER "include-1"\n',
        "include/computed.h": '#define COMPUTED "computed-1"\n',
        "second/unused.h": "",
    }
    backdated(folder, files)
    library(folder / "far/libfound.a", "found", "found-1")
    library(folder / "libgiven.a", "given", "given-1")
    assert {"c-1", "cxx-1", "include-1", "found-1", "given-1"} <= set(build(folder)[0])
    return folder


def test_nothing_is_rebuilt_for_files_that_nothing_reads(project):
    write(project, {"src/notes.h": "", "include/other.h": "", "far/libother.a": ""})
    assert build(project)[1] == []


def test_a_source_with_the_same_time_and_size_is_rebuilt(project):
    backdated(project, {"src/plain.c": returning("from_c", "c-2")})
    words, steps = build(project)
    assert "c-2" in words
    assert steps == ["Compiled plain.c", LINKED]


def test_each_header_that_changes_hides_another_or_goes_is_noticed(project):
    def rebuilt():
        words, steps = build(project)
        assert steps == ["Compiled headers.cc", LINKED]
        return words

    for folder in ["include", "second", "src", "include/deep"]:  # Each hides the one before.
        backdated(project, {f"{folder}/inner.h": f'#define INNER "{folder}-2"\n'})
        assert f"{folder}-2" in rebuilt()
    (project / "include/deep/inner.h").unlink()
    assert "src-2" in rebuilt()
    backdated(project, {"second/computed.h": '#define COMPUTED "computed-2"\n'})
    assert "computed-2" in rebuilt()
    backdated(project, {"second/optional.h": ""})
    assert "present" in rebuilt()
    (project / "second/optional.h").unlink()
    assert "present" not in rebuilt()
    backdated(project, {"first/computed.h": '#define COMPUTED "computed-3"\n'})  # A new folder.
    assert "computed-3" in build(project)[0]


def test_each_library_that_changes_or_hides_another_is_linked(project):
    for path, function, text in [
        ("far/libfound.a", "found", "found-2"),
        ("libgiven.a", "given", "given-2"),
        ("near/libfound.a", "found", "found-3"),
        ("near/libfound.so", "found", "found-4"),
    ]:
        library(project / path, function, text)
        words, steps = build(project, LD_LIBRARY_PATH=project / "near")
        assert text in words
        assert steps == [LINKED]
    shutil.rmtree(project / "near")
    assert "found-2" in build(project)[0]


def test_an_embedded_file_and_a_nested_response_file_are_inputs(tmp_path):
    source = f"""#include <stdio.h>
    __asm__(".data\\nblob: .incbin \\"{tmp_path}/blob\\"\\n.byte 0\\n.text");
    extern char blob[] __asm__("blob");
    __attribute__((constructor)) static void show(void) {{ fputs(blob, stderr); }}
    """
    flagged = """#include <stdio.h>
    __attribute__((constructor)) static void show(void) { fprintf(stderr, "flag-%d", FLAG); }
    """
    make_project(tmp_path, f'[runner]\nflags = ["@{tmp_path}/outer"]\n')
    write(tmp_path, {"src/a.c": source, "src/b.c": flagged, "outer": f"'@{tmp_path}/inner'\n"})
    for blob, flag in [(1, 1), (2, 1), (2, 2)]:
        backdated(tmp_path, {"blob": f"blob-{blob}", "inner": f"-DFLAG={flag}"})
        shown = iron(tmp_path, "test", "--list").stderr
        assert f"blob-{blob}" in shown
        assert f"flag-{flag}" in shown


def test_a_failed_build_does_not_leave_the_last_good_one_in_use(project):
    source = project / "src/other.cxx"
    original = source.read_text()
    backdated(project, {"src/other.cxx": "?" * len(original)})
    assert [iron(project, "test", "--list").returncode for _ in range(2)] == [2, 2]
    source.unlink()
    assert "from_cxx" in iron(project, "test", "--list").stderr
    backdated(project, {"src/other.cxx": original})
    assert "cxx-1" in build(project)[0]


def test_the_compiler_its_environment_and_iron_itself_are_inputs(tmp_path):
    """An <iron/iron.h> of one line keeps the builds from scratch quick."""
    prefix = tmp_path / "prefix"
    shutil.copytree(PREFIX / "bin", prefix / "bin")
    shutil.copytree(PREFIX / "include", prefix / "include")
    shutil.copytree(PREFIX / "lib/cmake", prefix / "lib/cmake")
    for file in (PREFIX / "lib").glob("lib*"):
        (prefix / "lib" / file.name).symlink_to(file)
    source = """#include <cstdio>
#include <cstdlib>
#include <iron/iron.h>
#include <chosen.h>
[[gnu::constructor]] static void show() {
  std::fprintf(stderr, "<%d %d %d %d>", IRON, CHOSEN, FLAG, TOOL);
  std::_Exit(0);
}
"""
    project = make_project(tmp_path / "project", shown=source)
    backdated(tmp_path, {"a/chosen.h": "#define CHOSEN 1\n", "b/chosen.h": "#define CHOSEN 2\n"})
    variables = {"CXX": tmp_path / "cxx", "CPATH": tmp_path / "a", "CXXFLAGS": "-DFLAG=1"}

    def install(iron_value, tool_value):
        script = f"""#!/bin/sh
{CXX} -DTOOL={tool_value} "$@" || exit
case "$*" in *-c*shown.cpp) cd {tmp_path}; [ ! -e edit.h ] || mv edit.h b/chosen.h ;; esac
"""
        backdated(prefix, {"include/iron/iron.h": f"#define IRON {iron_value}\n"})
        backdated(tmp_path, {"cxx": script})
        (tmp_path / "cxx").chmod(0o755)

    def shown():
        return iron(project, "test", program=[prefix / "bin/iron"], **variables).stderr

    install(1, 1)
    assert "<1 1 1 1>" in shown()
    install(2, 1)
    assert "<2 1 1 1>" in shown()
    install(2, 2)
    assert "<2 1 1 2>" in shown()
    variables["CXXFLAGS"] = "-DFLAG=2"
    assert "<2 1 2 2>" in shown()
    variables["CPATH"] = tmp_path / "b"
    assert "<2 2 2 2>" in shown()

    # An edit lands just after the compiler has read the header.
    backdated(tmp_path, {"b/chosen.h": "#define CHOSEN 3\n", "edit.h": "#define CHOSEN 4\n"})
    assert "<2 3 2 2>" in shown()
    assert "<2 4 2 2>" in shown()
    assert "Compiled" not in shown()


def test_the_kernel_cache_follows_a_compiler_that_keeps_its_version(starter, tmp_path):
    def passes(flags):
        backdated(tmp_path, {"cxx": f'#!/bin/sh\nexec {CXX} "$@" {flags}\n'})
        (tmp_path / "cxx").chmod(0o755)
        arguments = ["test", "--device", "cpu", "-f", "exp", "--dtypes", "f32"]
        return iron(starter, *arguments, IRON_CXX=tmp_path / "cxx").returncode == 0

    assert passes("")
    assert not passes("-include missing.h")
