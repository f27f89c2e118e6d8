"""What a row must reach, what it did, and the table of both."""

import statistics
import sys
from dataclasses import dataclass, field

IRON = "Iron"
PLAIN = "Iron, plain"  # The library's kernel, as the peer of a user's variant of it
SIDES = ["eager", "compiled", "Triton", "cuBLAS", "cuDNN", PLAIN, IRON]


@dataclass(frozen=True)
class Target:
    name: str
    work: str
    floor: float
    peer: str | None = None  # None is whichever is fastest.


@dataclass
class Result:
    target: Target
    rounds: dict[str, list[float]] = field(default_factory=dict)  # In µs, of each correct side
    problems: list[str] = field(default_factory=list)
    machine: str = ""

    def time(self, side: str) -> float:
        return statistics.median(self.rounds[side])

    @property
    def peer(self) -> str | None:
        peers = [side for side in self.rounds if side != IRON and self.target.peer in (None, side)]
        return min(peers, key=self.time, default=None)

    @property
    def ratio(self) -> float | None:
        """The peer's time over Iron's: the median of the rounds' own ratios."""
        if self.peer is None or IRON not in self.rounds:
            return None
        pairs = zip(self.rounds[self.peer], self.rounds[IRON], strict=True)
        return statistics.median(theirs / ours for theirs, ours in pairs)

    @property
    def passed(self) -> bool:
        return not self.problems and self.ratio is not None and self.ratio >= self.target.floor

    @property
    def shown_ratio(self) -> str:
        if self.problems or self.ratio is None:
            return "**failed**"
        return f"{self.ratio:.3f}" + ("" if self.passed else ", **missed**")


def table(results: list[Result]) -> str:
    """Return Markdown, with times in µs and the peer of each ratio in bold."""
    sides = [side for side in SIDES if any(side in result.rounds for result in results)]

    def cell(result: Result, side: str) -> str:
        text = f"{result.time(side):.1f}" if side in result.rounds else ""
        return f"**{text}**" if side == result.peer else text

    lines = [["Bench", "Work", *sides, "Ratio", "Floor"]]
    for result in results:
        target = result.target
        lines.append(
            [
                f"`{target.name}`",
                target.work,
                *(cell(result, side) for side in sides),
                result.shown_ratio,
                f"{target.floor:.2f}",
            ]
        )
    return markdown(lines)


def markdown(lines: list[list[str]]) -> str:
    """Return a table whose first line is its headings."""
    ruled = [lines[0], ["---"] * len(lines[0]), *lines[1:]]
    return "\n".join(f"| {' | '.join(line)} |" for line in ruled)


def print_problems(results: list[Result]) -> None:
    for result in results:
        for problem in result.problems:
            print(f"\n{result.target.name}, {result.target.work}: {problem}", file=sys.stderr)
