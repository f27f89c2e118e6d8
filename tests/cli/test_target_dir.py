"""IRON_TARGET_DIR moves what Iron puts under a project's target/, and projects can share it."""

import os
import re

import pytest
from conftest import iron, loads_two_checkouts, make_project, records, refusal, succeeds, write

MANIFEST = '[bench]\npreset = "quick"\nbench_iters = 12\nbudget_ms = 20\n'
SOURCE = """
#include <iron/iron.h>
using namespace iron;
IRON_KERNEL_T(fill, (f32), Tensor<T> out, Constant<u32> unused) { store(out[program_id<0>()], 1); }
IRON_TEST("@NAME@", f32) {
  return TestSetup(fill::kernel_ir_for(dt))
      .expected(TestBuffer::from_values("out", {2, 2}, dt))
      .constant("unused", 0)
      .grid_1d(2, 2);
}
IRON_BENCH("fill", f32) {
  const Kernel kernel = fill::kernel_ir_for(dt);
  const Choice choice = Tuning(kernel, {2}).vary("unused", {0, 1}).choose();
  return BenchSetup(kernel)
      .buffer(BenchBuffer::zeros("out", 2, dt).output())
      .constants(choice.constants())
      .grid_1d(2, 2);
}
"""
ON_CPU = ["--device", "cpu", "--json"]


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@loads_two_checkouts
def test_two_checkouts_with_one_name_share_a_folder_without_mixing(tmp_path):
    shared = tmp_path / "a 'shared' $folder"
    new, old = (
        make_project(tmp_path / name / "kernels", MANIFEST, fill=SOURCE.replace("@NAME@", name))
        for name in ("new", "old")
    )

    def run(folder, *arguments):
        return iron(folder, *arguments, IRON_TARGET_DIR=shared)

    assert [test["name"] for test in records(run(new, "test", *ON_CPU), "test")] == ["new"]
    (news,) = shared.iterdir()
    assert re.fullmatch("kernels-[0-9a-f]{16}", news.name)
    assert [test["name"] for test in records(run(old, "test", *ON_CPU), "test")] == ["old"]
    (olds,) = set(shared.iterdir()) - {news}

    assert records(run(new, "bench", "--against", old, *ON_CPU), "comparison")
    succeeds(run(new, "tune", "--candidates", 2, *ON_CPU))
    succeeds(run(new, "build", "--emit", "msl"))
    assert (news / "kernels/fill_f32.metal").exists()
    made = ["cache", "compile_commands.json", "lock", "replay", "runner"]
    assert names_in(olds) == made
    assert names_in(news) == sorted([*made, "against", "kernels", "tuning"])
    assert names_in(new) == ["iron-tuning.json", "iron.toml", "src"]
    assert names_in(old) == ["iron.toml", "src"]

    # A replay runs in the project's root, where a relative path would lead elsewhere.
    shown = run(old, "test", "--device", "cpu")
    (file,) = (olds / "replay").iterdir()
    assert f"iron replay {file} --yes" in shown.stdout
    again = iron(tmp_path, "replay", file, "--yes", IRON_TARGET_DIR=shared.name)
    assert (again.returncode, "FAIL" in again.stdout) == (1, True)
    assert names_in(old) == ["iron.toml", "src"]

    write(new, {"target/lock": ""})
    succeeds(run(new / "src", "clean"))
    assert list(shared.iterdir()) == [olds]
    assert names_in(olds) == made
    assert (new / "target/lock").exists()


@pytest.fixture
def cache_of(tmp_path):
    """Returns where a runner is told to cache kernels, given a value of IRON_TARGET_DIR."""
    project = make_project(tmp_path / "project")
    write(tmp_path, {"runner": '#!/bin/sh\necho "$IRON_CACHE_DIR"\n'})
    (tmp_path / "runner").chmod(0o755)

    def ask(value, folder=""):
        variables = {"IRON_RUNNER": tmp_path / "runner", "IRON_CACHE_DIR": ""}
        return iron(project / folder, "test", IRON_TARGET_DIR=value, **variables).stderr

    return ask


def test_a_relative_value_is_from_the_current_folder_and_an_empty_one_is_none(cache_of, tmp_path):
    absolute = cache_of(tmp_path / "out")
    assert absolute.startswith(f"{tmp_path}/out/project-")
    assert cache_of("../out") == cache_of("../../out/", "src") == absolute
    assert cache_of("").startswith(f"{tmp_path}/project/target/cache\n")


@pytest.mark.parametrize("command", ["test", "build", "clean"])
@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("iron.toml", "iron.toml is not a folder"),
        ("iron.toml/below", "iron.toml is not a folder"),
        ("dangling", "dangling is not a folder"),
        ("src/out", "src is for the project's own sources"),
        ("metal", "metal is for the project's own sources"),
    ],
)
def test_a_value_that_cannot_serve_is_refused_with_the_cause(tmp_path, command, value, cause):
    (make_project(tmp_path) / "dangling").symlink_to("nowhere")
    message = refusal(iron(tmp_path, command, IRON_TARGET_DIR=value))
    assert f"IRON_TARGET_DIR is '{value}', and {tmp_path}/{cause}" in message
    assert names_in(tmp_path) == ["dangling", "iron.toml", "src"]


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
def test_a_folder_that_is_not_writable_is_refused(tmp_path):
    (make_project(tmp_path) / "locked").mkdir(mode=0o500)
    assert "locked is not writable" in refusal(iron(tmp_path, "test", IRON_TARGET_DIR="locked/out"))
