"""Files, paths and locales as people have them. Arrays and saved runs have tests of their own."""

import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from conftest import iron, records, refusal, succeeds, write
from streams import every_kind, save

RESPELLINGS = {
    "bom": lambda text: b"\xef\xbb\xbf" + text,
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "blank lines": lambda text: b"\n\n" + text.replace(b";\n", b";\n \t\n") + b"\n\n",
    "no last newline": bytes.rstrip,
    "utf-8": lambda text: text.replace(b"NOTE", "größe ± 行列".encode()),
}
OTHER_ENCODINGS = {
    "latin-1": lambda text: text.replace(b"NOTE", "größe ±".encode("latin-1")),
    "shift jis": lambda text: text.replace(b"NOTE", "行列の計算".encode("shift_jis")),
}
AWKWARD = "é à; 'b' \"c\" $HOME ${x} `id` #[1]"
HEADER = b"#pragma once\n// NOTE\n#define TWICE(x) \\\n  (2 * (x))\n"
KERNEL = b"""#include "twice.h"
/* NOTE */
kernel void scale(device float* x, constant float& by, uint i [[thread_position_in_grid]]) {
  x[i] = TWICE(x[i]) * by;  // NOTE
}
"""
LAUNCH = ["scale", "--groups", 1, "--group-size", 2, "--constant", "by=1.5"]


def respelled(ways):
    return pytest.mark.parametrize("respell", ways.values(), ids=ways)


def scaled(folder, file="k.metal", saved="x.npy", **variables):
    flags = ["--buffer", "x=f32:0.5,2", "--save", f"x={saved}"]
    assert succeeds(iron(folder, "run", file, *LAUNCH, *flags, **variables)).stderr == ""
    return np.load(folder / saved).tolist()


@respelled(RESPELLINGS | OTHER_ENCODINGS)
def test_a_metal_file_and_its_header(tmp_path, sim, respell):
    write(tmp_path, {"k.metal": respell(KERNEL), "twice.h": respell(HEADER)})
    assert scaled(tmp_path) == [1.5, 6]
    done = iron(tmp_path, "run", "k.metal", *LAUNCH, "--buffer", "x=f32:1", "--json")
    finding = records(done, "finding")[0]
    assert finding["source"].lstrip().startswith("x[i] = TWICE")
    assert b"TWICE" in respell(KERNEL).split(b"\n")[finding["line"] - 1]


@respelled(RESPELLINGS)
def test_a_manifest(tmp_path, respell):
    manifest = b"# NOTE\n[test]\ndefault_tol = 0.25  # NOTE\n[metal]\ndefines = ['A=#']\n"
    spy = '#!/bin/sh\necho "$IRON_REQUEST" >request\n'
    write(tmp_path, {"iron.toml": respell(manifest), "runner": spy})
    (tmp_path / "runner").chmod(0o755)
    iron(tmp_path, "test", IRON_RUNNER=tmp_path / "runner")
    request = json.loads((tmp_path / "request").read_text())
    assert (request["default_tol"], request["defines"]) == (0.25, ["A=#"])


@respelled(OTHER_ENCODINGS)
def test_a_manifest_in_another_encoding_is_refused_at_its_line(tmp_path, respell):
    write(tmp_path, {"iron.toml": respell(b"[test]\n# NOTE\n")})
    assert "iron.toml, line 2: this is not UTF-8" in refusal(iron(tmp_path, "test"))


@pytest.mark.parametrize(
    ("name", "text", "arguments"),
    [
        ("iron.toml", "[test]", ["test"]),
        ("run.jsonl", '{"type":"start"}\n', ["report", "run.jsonl", "-"]),
        ("k.metal", KERNEL.decode(), ["check", "k.metal"]),
    ],
    ids=range(3),
)
def test_utf_16_is_refused_with_the_file_and_the_cause(tmp_path, sim, name, text, arguments):
    done = iron(write(tmp_path, {name: text.encode("utf-16"), "twice.h": HEADER}), *arguments)
    assert done.returncode != 0
    assert re.search(rf"{name}.* not (valid )?UTF-8", done.stdout + done.stderr)


def test_a_cuda_file_in_utf_16_is_named(tmp_path):
    source = """#include <iron/iron.h>
    IRON_BENCH("k", iron::f32) {
      return iron::BenchSetup(iron::cuda_kernel("k.cu", "k")).grid_1d(1, 1);
    }
    """
    kernel = "__global__ void k() {}".encode("utf-16")
    write(tmp_path, {"iron.toml": "", "src/a.cpp": source, "k.cu": kernel})
    done = iron(tmp_path, "build", "--bundle", "out", "--device", "cuda", "--arch", "sm_90")
    if "NVRTC was not found" in done.stderr:
        pytest.skip("NVRTC is not installed")
    assert "k.cu has a zero byte, so it is not UTF-8" in done.stderr


def test_wide_characters_keep_a_table_aligned(tmp_path):
    def bench(name):
        return {"type": "bench", "name": name, "dtype": "f32", "median_us": 1, "correct": True}

    run = save(tmp_path / "run.jsonl", [bench("行列の積"), bench("abcdefgh")])
    rows = iron(tmp_path, "diff", run, run).stdout.replace("行列の積", "abcdefgh").splitlines()
    wide, narrow = (row for row in rows if row.startswith("abcdefgh"))
    assert wide == narrow


def test_any_path_names_a_metal_file_an_array_or_a_cache(tmp_path, sim):
    write(tmp_path, {f"{AWKWARD}/{AWKWARD}.metal": KERNEL, f"{AWKWARD}/twice.h": HEADER})
    file, cache = f"{AWKWARD}/{AWKWARD}.metal", tmp_path / AWKWARD / "cache"
    assert scaled(tmp_path, file, f"{AWKWARD}.npy", IRON_CACHE_DIR=cache) == [1.5, 6]
    assert any(cache.iterdir())


def test_any_path_names_a_source_file(tmp_path, starter):
    source = (starter / "src/exp.cpp").read_text()
    write(tmp_path, {"iron.toml": "", f"src/{AWKWARD}/{AWKWARD}.cpp": source})
    listed = records(succeeds(iron(tmp_path, "inspect", "--json")), "kernel")
    assert [kernel["file"] for kernel in listed] == [f"src/{AWKWARD}/{AWKWARD}.cpp"]
    assert "Compiled" not in succeeds(iron(tmp_path, "test", "--dtypes", "f32")).stderr


@pytest.fixture(scope="module", params=["de_DE.ISO-8859-1", "tr_TR.UTF-8"])
def locale(request, tmp_path_factory):
    """The variables that select a locale with a decimal comma."""
    if not (shutil.which("localedef") and os.path.exists("/usr/share/i18n/locales")):
        pytest.skip("no locales are installed")
    folder = tmp_path_factory.mktemp("locales")
    name, charset = request.param.split(".")
    subprocess.run(["localedef", "-i", name, "-f", charset, folder / request.param], check=True)
    variables = {"LOCPATH": str(folder), "LC_ALL": request.param}
    point = subprocess.check_output(["locale", "decimal_point"], env=os.environ | variables)
    assert point == b",\n"
    return variables


def test_a_locale_changes_no_number(tmp_path, sim, locale):
    write(tmp_path, {"k.metal": KERNEL, "twice.h": HEADER})
    assert scaled(tmp_path, **locale) == [1.5, 6]
    report = ["report", save(tmp_path / "run.jsonl", every_kind()), "-"]
    assert iron(tmp_path, *report, **locale).stdout == succeeds(iron(tmp_path, *report)).stdout


def test_a_project_that_takes_up_the_locale_changes_no_result(tmp_path, starter, locale):
    adopt = '#include <locale>\nstatic const auto before = std::locale::global(std::locale(""));\n'
    source = adopt + (starter / "src/rms_norm.cpp").read_text()
    write(tmp_path, {"iron.toml": "[test]\ndefault_tol = 0.001", "src/a.cpp": source})
    tests = records(succeeds(iron(tmp_path, "test", "--json", **locale)), "test")
    assert {test["passed"] for test in tests} == {True}
    code = ["inspect", "rms_norm", "--emit", "msl,cpu"]
    assert iron(tmp_path, *code, **locale).stdout == succeeds(iron(tmp_path, *code)).stdout
    flags = ["--dtypes", "f32", "--threshold", "2.5", "--policy", "preset=quick", "--json"]
    timed = succeeds(iron(tmp_path, "bench", *flags, **locale))
    assert records(timed, "protocol")[0]["settings"]["threshold"] == "2.5"
