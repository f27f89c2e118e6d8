"""The pytest options that run a suite's Triton kernels through Iron.

pytest loads this in every run, so it is outside the package `iron`, and imports that only if asked.
"""

from __future__ import annotations

from contextlib import ExitStack

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("iron", "Triton kernels through Iron")
    group.addoption(
        "--iron-check", action="store_true", help="run them on the checker, and fail on a finding"
    )
    group.addoption("--iron-device", metavar="DEVICE", help="run them on cuda, cpu or sim")
    group.addoption("--iron-arch", metavar="ARCH", help="check the code for this GPU too: sm_90")
    group.addoption("--iron-seed", type=int, default=0, help="shuffle the checker's programs")
    group.addoption(
        "--iron-allow", action="append", default=[], metavar="KIND", help="ignore such findings"
    )


# A conftest.py may ask for a GPU as it is imported.
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    options = early_config.known_args_namespace
    if not (options.iron_check or options.iron_device or options.iron_arch):
        return
    if options.iron_check and not (options.iron_device or "sim").startswith("sim"):
        raise pytest.UsageError(f"--iron-check runs on sim, and not on {options.iron_device}")

    from iron import Error
    from iron.triton._session import running_on

    from ._findings import FindingLog

    stack = ExitStack()
    early_config.add_cleanup(stack.close)
    device = options.iron_device or "sim"
    try:
        stack.enter_context(
            running_on(device, options.iron_arch, options.iron_seed, options.iron_allow)
        )
    except (Error, ImportError) as error:
        raise pytest.UsageError(str(error)) from None
    if device.startswith("sim"):
        early_config.pluginmanager.register(FindingLog(stack), "iron-findings")
