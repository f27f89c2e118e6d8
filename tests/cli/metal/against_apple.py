"""A pytest plugin that repeats the Metal tests' commands with Apple's compiler and GPU.

Each file that a test checks also goes to `xcrun metal`. Each launch that is clean on `sim` also
runs on `metal`, and the arrays that it saves are compared. It has never been run on a Mac.
"""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest

DEVICE = os.environ.get("IRON_APPLE_DEVICE", "metal")
differences = []
counts = {"files": 0, "launches": 0}


def differ(what):
    differences.append(f"{os.environ['PYTEST_CURRENT_TEST'].removesuffix(' (call)')}: {what}")


def check(folder, words, run):
    done = run(words)
    if not any(word.endswith(".metal") and (Path(folder) / word).is_file() for word in words):
        return done
    flags = [word for word in words[1:] if word != "--json"]
    flags = [
        {"--fast-math": "-ffast-math", "--no-fast-math": "-fno-fast-math"}.get(word, word)
        for word in flags
    ]
    with tempfile.TemporaryDirectory() as scratch:
        command = ["xcrun", "-sdk", "macosx", "metal", *flags, "-o", f"{scratch}/out.metallib"]
        apple = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, errors="replace", check=False
        )
    counts["files"] += 1
    if apple.returncode != 0 and done.returncode == 0:
        differ(f"Iron accepts it, and Apple refuses it:\n{apple.stderr}")
    elif apple.returncode == 0 and done.returncode != 0 and "Iron " not in done.stderr:
        differ(f"Apple accepts it, and Iron refuses it:\n{done.stderr}")
    return done


def launch(folder, words, run):
    saves = [i + 1 for i, word in enumerate(words) if word == "--save"]
    place = words.index("--device") if "--device" in words else len(words)
    if words[place + 1 : place + 2] not in ([], ["sim"]) or "--bundle" in words:
        return run(words)
    with tempfile.TemporaryDirectory() as scratch:
        # A test may save over its inputs, so these two go first, and save elsewhere.
        def on(device):
            moved = [
                f"{word.partition('=')[0]}={scratch}/{device}{i}.npy" if i in saves else word
                for i, word in enumerate(words)
            ]
            return run([*moved[:place], "--device", device, *moved[place + 2 :]])

        if on("sim").returncode == 0:
            counts["launches"] += 1
            if (apple := on(DEVICE)).returncode != 0:
                differ(f"it passes on sim, and fails on {DEVICE}:\n{apple.stderr}")
                saves = []
            for i in saves:
                compare(
                    words[i], *(np.load(f"{scratch}/{name}{i}.npy") for name in ("sim", DEVICE))
                )
    return run(words)


def compare(name, ours, theirs):
    if ours.dtype.kind == "f":
        tolerance = 16 * np.finfo(ours.dtype).eps
        same = np.isclose(ours, theirs, tolerance, tolerance, equal_nan=True)
    else:
        same = ours == theirs
    if not same.all():
        at = tuple(np.argwhere(~same)[0].tolist())
        differ(
            f"{name}: {(~same).sum()} differ, first {at}: "
            f"{ours[at]} on sim, {theirs[at]} on {DEVICE}"
        )


@pytest.fixture(autouse=True)
def _repeat_on_apple(monkeypatch):
    import conftest

    monkeypatch.setattr(conftest, "WRAPPERS", {"check": check, "run": launch})


def pytest_sessionfinish(session):
    if differences or not any(counts.values()):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter):
    for difference in differences:
        terminalreporter.line(difference)
    terminalreporter.line(
        f"{len(differences)} differences in {counts['files']} files "
        f"and {counts['launches']} launches"
    )
