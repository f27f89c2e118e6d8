"""Runs the kernels that test the Metal standard library, and tables of expressions."""

import os

import numpy as np
from conftest import HERE, iron

KERNELS = HERE / "metal" / "stdlib"

SCALARS = {
    "char": np.int8,
    "uchar": np.uint8,
    "short": np.int16,
    "ushort": np.uint16,
    "int": np.int32,
    "uint": np.uint32,
    "long": np.int64,
    "ulong": np.uint64,
    "half": np.float16,
    "float": np.float32,
}


def launch(folder, file, kernel, threads, *flags, textures=(), **arrays):
    """Run one threadgroup on `stdlib_device`. Return the process, and the arrays afterwards."""
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
        flag = "--texture" if name in textures else "--buffer"
        flags += (flag, f"{name}={name}.npy", "--save", f"{name}={name}.npy")
    grid = ("--threads", threads, "--group-size", threads, "--device", os.environ["STDLIB_DEVICE"])
    done = iron(folder, "run", KERNELS / file, kernel, *grid, *flags)
    return done, {name: np.load(folder / f"{name}.npy") for name in arrays}


def run(*arguments, **keywords):
    """Launch a kernel that must draw no finding, and return its arrays."""
    done, arrays = launch(*arguments, **keywords)
    assert done.returncode == 0, done.stdout + done.stderr
    return arrays


def check_table(folder, table, operands, given, returned=None, rtol=0.0, atol=0.0):
    """Compare each MSL expression of x, y and z with its expected values, a row to a thread.

    `given` names the operands' type, and each result is converted to the type `returned`.
    """
    returned = returned or given
    dtype = SCALARS[returned.removeprefix("packed_").rstrip("234")]
    components = (int(returned[-1]),) if returned[-1].isdigit() else ()
    threads = len(operands[0])
    (folder / "table.h").write_text("".join(f"ROW({expression})\n" for expression in table))
    flags = ("-I", folder, "-D", f"GIVEN={given}", "-D", f"RETURNED={returned}", "--no-fast-math")
    results = run(
        folder,
        "evaluate.metal",
        "evaluate",
        threads,
        *flags,
        operands=np.stack(operands, axis=1),
        results=np.zeros((len(table), threads, *components), dtype),
    )["results"]

    wrong = []
    for (expression, expected), got in zip(table.items(), results, strict=True):
        want = np.broadcast_to(expected, got.shape).astype(dtype)
        if np.issubdtype(dtype, np.integer):
            matches = got == want
        else:
            matches = np.isclose(got, want, rtol, atol, equal_nan=True)
        if not matches.all():
            at = tuple(np.argwhere(~matches)[0])
            inputs = ", ".join(str(operand[at[0]]) for operand in operands)
            wrong.append(f"{expression} of {inputs} at {at} is {got[at]}, not {want[at]}")
    assert not wrong, "\n".join(wrong)
