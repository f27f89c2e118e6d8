"""What Iron raises."""

from collections.abc import Iterable
from dataclasses import dataclass, field


class Error(RuntimeError):
    """The base of Iron's errors. By itself: a missing device, a failed assertion or a time-out."""


class UsageError(Error, ValueError, TypeError):
    """A call breaks a rule. Nothing was launched, unless a kernel was stopped at a tensor's end."""


class CompileError(Error):
    """A compiler refused the source. The message has its words."""


@dataclass(frozen=True)
class Finding:
    """One fault that the simulator found, however many threads ran into it."""

    kind: str
    """Such as "data-race" or "out-of-bounds"."""
    file: str
    line: int
    column: int
    message: str
    count: int
    report: str = field(repr=False)
    """All of it as a compiler would show it, with the lines that it quotes."""

    def __str__(self) -> str:
        return self.report


class FindingError(Error):
    """A launch on the simulator had faults, which are in `findings`."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self.findings = list(findings)
        super().__init__(self.findings)

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings))
