"""`iron check`, and when iron-metal is run."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from conftest import PREFIX, iron, records

pytestmark = pytest.mark.usefixtures("sim")

ANSWER = """#include "answer.h"
constant int more [[function_constant(0)]];
kernel void answer(device int* out, constant int& extra) { out[0] = ANSWER + more + extra; }
"""
LAUNCH = "run k.metal answer --groups 1 --group-size 1 --buffer 0=i32:0 --save 0=out.npy"


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def test_check_lists_each_file_in_order_and_fails_if_one_does(tmp_path):
    (tmp_path / "a b,[é].metal").write_text("kernel void one() {}\nkernel void NAME() {}")
    (tmp_path / "bad.metal").write_text("kernel void k(device int* x) {\n  x[0] = nothing;\n}")
    files = ["bad.metal", "a b,[é].metal", "absent.metal"]
    done = iron(tmp_path, "check", *files, "-DNAME=two", "--json")
    assert done.returncode == 2
    bad, good, absent = records(done, "file")
    assert [(file["path"], file["ok"]) for file in (bad, good, absent)] == list(
        zip(files, [False, True, False], strict=True)
    )
    assert good["kernels"] == ["one", "two"]
    assert "bad.metal:2:10: error:" in bad["message"]
    assert "cannot read absent.metal" in absent["message"]
    assert bad["message"] in done.stderr

    shown = iron(tmp_path, "check", "-D", "NAME=three", files[1])
    assert (shown.returncode, shown.stdout) == (0, f"{files[1]}: 2 kernels\n  one\n  three\n")


def test_a_kernel_is_compiled_again_only_when_something_in_it_changed(tmp_path):
    log = tmp_path / "log"
    log.touch()
    real = PREFIX / "libexec" / "iron" / "iron-metal"
    tools = {
        "IRON_METAL": script(tmp_path / "compiler", f'echo >> "{log}"; exec "{real}" "$@"'),
        "IRON_CXX": script(tmp_path / "linker", 'touch linked; exec c++ "$@"'),
        "IRON_CACHE_DIR": tmp_path / "cache",
    }
    for folder in ["first", "second"]:
        (tmp_path / folder).mkdir()
    (tmp_path / "k.metal").write_text(ANSWER)
    (tmp_path / "second" / "answer.h").write_text("#define ANSWER 40")

    def launch(flags="--constant more=1 --constant extra=1"):
        log.write_text("")
        (tmp_path / "linked").unlink(missing_ok=True)
        done = iron(tmp_path, *f"{LAUNCH} -I first -I second {flags}".split(), **tools)
        assert done.returncode == 0, done.stderr
        compilations = len(log.read_text())
        assert compilations > 0 or not (tmp_path / "linked").exists()
        return np.load(tmp_path / "out.npy")[0], compilations

    assert launch() == (42, 1)
    assert launch("--constant extra=2 --constant 0=1") == (43, 0)
    assert launch("--constant more=5 --constant extra=1") == (46, 1)
    assert launch("--constant more=1 --constant extra=1 --device cpu") == (42, 1)
    assert launch("--constant more=1 --constant extra=1 --device cpu") == (42, 0)
    (tmp_path / "k.metal").touch()
    assert launch() == (42, 0)
    (tmp_path / "second" / "answer.h").write_text("#define ANSWER 50")
    assert launch() == (52, 1)
    (tmp_path / "first" / "answer.h").write_text("#define ANSWER 60")
    assert launch() == (62, 1)
    for library in (tmp_path / "cache").glob("*.so"):
        library.write_bytes(library.read_bytes()[:100])
    assert launch() == (62, 1)
    script(tools["IRON_METAL"], f'echo >> "{log}";  exec "{real}" "$@"')
    assert launch() == (62, 1)
    before = tools["IRON_METAL"].stat()
    script(tools["IRON_METAL"], f'echo  >> "{log}"; exec "{real}" "$@"')
    os.utime(tools["IRON_METAL"], ns=(before.st_atime_ns, before.st_mtime_ns))
    assert launch() == (62, 1)

    (tmp_path / "second" / "answer.h").unlink()
    (tmp_path / "first" / "answer.h").write_text(
        "#if __has_include_next(<answer.h>)\n#include_next <answer.h>\n"
        "#else\n#define ANSWER 70\n#endif\n"
    )
    assert launch() == (72, 1)
    (tmp_path / "second" / "answer.h").write_text("#define ANSWER 80")
    assert launch() == (82, 1)


def test_equal_files_with_other_headers_do_not_share_a_kernel(tmp_path):
    def launch(folder):
        flags = f"{LAUNCH} -I ../linked --constant more=0 --constant extra=0"
        done = iron(tmp_path / folder, *flags.split(), IRON_CACHE_DIR=tmp_path / "cache")
        assert done.returncode == 0, done.stderr
        return np.load(tmp_path / folder / "out.npy")[0]

    for folder in ["1", "2", "bare"]:
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "k.metal").write_text(ANSWER)
    for folder in ["1", "2"]:
        (tmp_path / folder / "answer.h").write_text(f"#define ANSWER {folder}")
        assert launch(folder) == int(folder)
    for folder in ["1", "2"]:
        (tmp_path / "linked").unlink(missing_ok=True)
        (tmp_path / "linked").symlink_to(folder)
        assert launch("bare") == int(folder)


def test_a_syntax_error_stops_a_run(tmp_path):
    (tmp_path / "k.metal").write_text("kernel void answer(device int* out) { out[0] = 1 }")
    done = iron(tmp_path, *LAUNCH.split(), "--json")
    assert done.returncode == 2
    assert "k.metal:1:49: error: expected ';'" in done.stderr
    assert records(done, "error")[0]["compile_error"]


def test_a_crash_of_the_compiler_names_the_file(tmp_path):
    (tmp_path / "k.metal").touch()
    crashing = script(tmp_path / "compiler", "echo last words; kill -SEGV $$")
    done = iron(tmp_path, "check", "k.metal", IRON_METAL=crashing)
    assert done.returncode == 2
    assert "iron-metal was killed by signal 11" in done.stderr
    assert "while compiling k.metal:\nlast words" in done.stderr


def test_a_moved_installation_uses_its_own_compiler(tmp_path):
    moved = tmp_path / "moved é"
    for folder in ["bin", "lib", "libexec", "share"]:
        shutil.copytree(PREFIX / folder, moved / folder, symlinks=True)
    (tmp_path / "k.metal").write_text("kernel void k() {}")

    def check():
        command = [moved / "bin" / "iron", "check", "k.metal"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    assert check().stdout == "k.metal: 1 kernel\n  k\n"
    (moved / "libexec" / "iron" / "iron-metal").unlink()
    done = check()
    assert done.returncode == 2
    assert "has no iron-metal" in done.stderr
    assert "make setup" in done.stderr
