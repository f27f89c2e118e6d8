"""Failing each test that draws a finding, and listing the findings at the end."""

from collections.abc import Generator, Iterable
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

import pytest

from iron import Finding, FindingError

_Report = Any  # A `TestReport` or a `CollectReport`.


class FindingLog:
    def __init__(self, stack: ExitStack) -> None:
        self._recent: list[Finding] = []
        self._tests_by_place: dict[tuple[str, int, str], set[str]] = {}
        self._messages: dict[tuple[str, int, str], str] = {}
        initialize = FindingError.__init__

        # A test may catch the error, or a thread may lose it.
        def record(error: FindingError, findings: Iterable[Finding]) -> None:
            initialize(error, findings)
            self._recent += error.findings

        stack.enter_context(patch.object(FindingError, "__init__", record))

    def _blame(self, report: _Report, error: BaseException | None = None) -> _Report:
        findings, self._recent = self._recent, []
        # The workers of pytest-xdist send their reports' plain attributes.
        report.iron_findings = [(f.file, f.line, f.kind, f.message) for f in findings]
        if not findings:
            return report
        text = "\n".join(dict.fromkeys(map(str, findings)))
        if report.failed and not isinstance(error, FindingError):
            report.sections.append(("Iron's findings", text))
        else:
            report.outcome, report.longrepr = "failed", text
            report.__dict__.pop("wasxfail", None)
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, call: pytest.CallInfo[None]
    ) -> Generator[None, _Report, _Report]:
        return self._blame((yield), call.excinfo.value if call.excinfo else None)

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self) -> Generator[None, _Report, _Report]:
        return self._blame((yield))

    def pytest_runtest_logreport(self, report: _Report) -> None:
        for file, line, kind, message in getattr(report, "iron_findings", ()):
            self._tests_by_place.setdefault((file, line, kind), set()).add(report.nodeid)
            self._messages.setdefault((file, line, kind), message)

    pytest_collectreport = pytest_runtest_logreport

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        count = len(self._messages)
        terminalreporter.section(f"Iron's checker: {count or 'no'} finding{'s' * (count != 1)}")
        for place, tests in sorted(self._tests_by_place.items()):
            file, line, kind = place
            others = f" and {len(tests) - 1} more" if len(tests) > 1 else ""
            terminalreporter.line(f"{file}:{line}: {self._messages[place]} [{kind}]")
            terminalreporter.line(f"  in {min(tests)}{others}")
