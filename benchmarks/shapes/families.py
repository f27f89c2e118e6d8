"""Each family's floors, and its rows for a seed."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import Any

from vendors.contest import Contest, Row
from vendors.results import Result, Target

from shapes import contests, models


@dataclass(frozen=True)
class Family:
    name: str
    draw: Callable[[Random], Any]
    contest: Callable[[Any], Contest]
    mean_floor: float
    worst_floor: float

    def rows(self, seed: int, count: int) -> list[Row]:
        random = Random(f"{self.name} {seed}")
        shapes: dict[Any, None] = {}
        for _ in range(100 * count):
            if len(shapes) < count:
                shapes[self.draw(random)] = None
        return [
            Row(
                Target(self.name, " ".join(map(str, shape)), self.worst_floor),
                partial(self.contest, shape),
            )
            for shape in shapes
        ]

    def summary(self, results: list[Result]) -> tuple[list[str], bool]:
        """Return its line of the table, and whether it reaches its floors."""
        own = [result for result in results if result.target.name == self.name]
        ranked = sorted((r.ratio, r.target.work) for r in own if r.ratio and not r.problems)
        if len(ranked) < len(own):
            return [self.name, f"**{len(own) - len(ranked)} failed**", *[""] * 5], False
        ratios = [ratio for ratio, _ in ranked]
        mean = statistics.geometric_mean(ratios)
        cells = [
            f"{ratio:.2f}" + (", **missed**" if ratio < floor else "")
            for ratio, floor in (
                (mean, self.mean_floor),
                (ratios[0], self.worst_floor),
                (statistics.median(ratios), 0),
                (ratios[-1], 0),
            )
        ]
        line = [self.name, *cells, f"{self.mean_floor}, {self.worst_floor}", ranked[0][1]]
        return line, mean >= self.mean_floor and ratios[0] >= self.worst_floor


HEADINGS = ["Family", "Geometric mean", "Worst", "Median", "Best", "Floors", "Worst shape"]
FAMILIES = [
    Family("gemm", models.gemm, contests.product, 0.97, 0.8),
    Family("few rows", models.few_rows, contests.product, 0.97, 0.85),
    Family("attention", models.attention, contests.attention, 1, 0.9),
    Family("decode", models.decode, contests.attention, 1, 0.85),
    Family("convolution", models.convolution, contests.convolution, 0.85, 0.6),
    Family("sort", models.sort, contests.sort, 1.4, 0.8),
]
