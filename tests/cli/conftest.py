"""Fixtures that drive an installed Iron, as its users do. IRON_PREFIX names the installation."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from streams import save

PREFIX = Path(os.environ["IRON_PREFIX"]).resolve()
IRON = PREFIX / "bin" / "iron"
HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parents[1]
METAL = HERE / "metal" / "kernels.metal"
CXX = os.environ.get("CXX", "c++")
IS_SANITIZED = bool(os.environ.get("IRON_SANITIZE"))
loads_two_checkouts = pytest.mark.skipif(IS_SANITIZED, reason="sanitizers refuse RTLD_DEEPBIND")
WRAPPERS = {}  # By command. against_apple.py sets them.
os.environ.pop("IRON_TARGET_DIR", None)  # Tests look under their projects' target/.


def iron(folder, *arguments, program=(IRON,), **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}

    def run(words):
        return subprocess.run(
            [*program, *words],
            cwd=folder,
            env=environment,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=600,
            check=False,
        )

    words = list(map(str, arguments))
    wrapper = WRAPPERS.get(words[0]) if words else None
    return wrapper(folder, words, run) if wrapper else run(words)


def succeeds(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def refusal(done):
    assert done.returncode == 2, done.stdout + done.stderr
    return done.stderr


def write(folder, files):
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return folder


def records(done, kind=None):
    parsed = [json.loads(line) for line in done.stdout.splitlines()]
    return [record for record in parsed if kind in (None, record["type"])]


def by_name(done, kind):
    return {record["name"]: record for record in records(done, kind)}


def make_project(folder, manifest="", **sources):
    (folder / "src").mkdir(parents=True)
    (folder / "iron.toml").write_text(manifest)
    for name, text in sources.items():
        (folder / "src" / f"{name}.cpp").write_text(text)
    return folder


def fixture_source(name):
    return (HERE / "sources" / f"{name}.cpp").read_text()


@pytest.fixture(scope="session")
def available_devices():
    found = by_name(iron(HERE, "device", "--json"), "device")
    return {name: record["available"] or record["description"] for name, record in found.items()}


def present(name, available_devices):
    if available_devices[name] is not True:
        pytest.skip(f"{name} is unavailable: {available_devices[name]}")
    return name


@pytest.fixture(params=["cpu", "cuda"])
def device(request, available_devices):
    return present(request.param, available_devices)


@pytest.fixture(scope="session")
def sim(available_devices):
    """Skips a test of Metal files where there is no iron-metal."""
    present("sim", available_devices)


@pytest.fixture(params=["sim", "cpu", "cuda"])
def where(request, sim, available_devices):
    """Each device that runs Metal files."""
    return present(request.param, available_devices)


@pytest.fixture(params=["sim", "cuda"])
def stdlib_device(request, sim, available_devices, monkeypatch):
    """Has metal_stdlib.py launch with the host's maths and lanes, and with the GPU's."""
    monkeypatch.setenv("STDLIB_DEVICE", present(request.param, available_devices))
    return request.param


@pytest.fixture(scope="session")
def starter(tmp_path_factory):
    """A project as `iron init` makes it, already built. Tests must leave its sources alone."""
    parent = tmp_path_factory.mktemp("starter")
    name = "mon projet é 'a' \"b\"; $x"
    assert iron(parent, "init", name).returncode == 0
    built = iron(parent / name, "test", "--list")
    assert built.returncode == 0, built.stderr
    return parent / name


@pytest.fixture(scope="session")
def troubled(tmp_path_factory):
    """A project whose tests and benches go wrong in every way."""
    sources = {name: fixture_source(name) for name in ("failures", "setups")}
    folder = make_project(
        tmp_path_factory.mktemp("troubled"), "[test]\ndefault_tol = 0.01\n", **sources
    )
    built = iron(folder, "test", "--list")
    assert built.returncode == 0, built.stderr
    return folder


@pytest.fixture(scope="session")
def divisible(tmp_path_factory):
    """A project for shards, under a name that a shell or Slurm could misread."""
    folder = tmp_path_factory.mktemp("shards") / "a 'b' \"c\" $HOME %j \\d=e"
    manifest = '[bench]\npreset = "quick"\nbudget_ms = 20\nbench_iters = 12\n'
    make_project(folder, manifest, shards=fixture_source("shards"))
    built = iron(folder, "test", "--list")
    assert built.returncode == 0, built.stderr
    return folder


def marked_line(mark, path=METAL):
    """Return the number of the line that ends in this comment."""
    lines = path.read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"// {mark}"))


@pytest.fixture
def run(tmp_path, sim):
    """Runs a kernel of metal/kernels.metal in one group. Arrays are first saved as NAME.npy."""

    def launch(kernel, threads, flags, **arrays):
        for name, array in arrays.items():
            np.save(tmp_path / f"{name}.npy", array)
        grid = ["--groups", 1, "--group-size", threads] if threads else []
        return iron(tmp_path, "run", METAL, kernel, *grid, *flags.split())

    return launch


@pytest.fixture
def report(tmp_path):
    def render(records, *flags):
        done = iron(tmp_path, "report", save(tmp_path / "run.jsonl", records), "-", *flags)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout) if "--json" in flags else done.stdout

    return render
