"""The ratios as bars in SVG, each with its floor."""

import math
from html import escape

from vendors.results import Result

WIDTH, LEFT, RIGHT, TOP, PITCH = 940, 410, 170, 76, 26
INK, GREY, RULE, BLUE, RED = "#1f2328", "#656d76", "#d8dee4", "#7fb0ea", "#f0928f"


def _text(x: float, y: float, words: str, colour: str = INK, more: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" fill="{colour}" {more}>{escape(words)}</text>'


def _upright(x: float, top: float, bottom: float, colour: str) -> str:
    return f'<path d="M{x:.1f} {top:.1f}V{bottom:.1f}" stroke="{colour}" stroke-width="1.5"/>'


def plot(results: list[Result], machine: str) -> str:
    most = max(max(result.ratio or 0, 1) for result in results)
    ticks = math.floor(4 * most) + 1
    bottom = TOP + PITCH * len(results)

    def x_of(ratio: float) -> float:
        return LEFT + (WIDTH - LEFT - RIGHT) * 4 * ratio / ticks

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 34}" '
        'font-family="system-ui, sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        _text(16, 28, "Iron's speed over its peer's", more='font-size="16" font-weight="600"'),
        _text(16, 48, machine, GREY),
        _upright(WIDTH - 140, 16, 32, INK) + _text(WIDTH - 132, 28, "floor", GREY),
    ]
    for ratio in (tick / 4 for tick in range(ticks + 1)):
        parts.append(_upright(x_of(ratio), TOP - 4, bottom, GREY if ratio == 1 else RULE))
        parts.append(_text(x_of(ratio), bottom + 18, f"{ratio:g}", GREY, 'text-anchor="middle"'))
    for place, result in enumerate(results):
        middle = TOP + PITCH * (place + 0.5)
        target = result.target
        parts += [_text(16, middle + 4, target.name), _text(200, middle + 4, target.work, GREY)]
        label = "failed"
        if result.ratio is not None:
            label = f"{result.ratio:.2f} of {result.peer}"
            parts.append(
                f'<rect x="{LEFT}" y="{middle - 7}" width="{x_of(result.ratio) - LEFT:.1f}" '
                f'height="14" fill="{BLUE if result.passed else RED}"/>'
            )
        parts.append(_upright(x_of(target.floor), middle - 10, middle + 10, INK))
        parts.append(_text(WIDTH - RIGHT + 12, middle + 4, label))
    return "\n".join([*parts, "</svg>\n"])
