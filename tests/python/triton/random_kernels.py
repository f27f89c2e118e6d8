"""Random Triton kernels, whose pointers and masks are affine or nearly so.

All their numbers are small integers, so every order of additions gives the same result.
"""

from dataclasses import dataclass

SIZES = ["m", "n", "depth", "other_size"]
STRIDES = ["x_stride", "y_stride", "out_stride", "unit"]
SCALARS = [*SIZES, *STRIDES, "shift", "flag"]

# Each lets some elements depend on others along an axis.
MIXES = [
    "tl.sum(total, {}, keep_dims=True)",
    "tl.max(total, {}, keep_dims=True)",
    "tl.reduce(total, {}, larger_size, keep_dims=True)",
    "tl.argmax(total, {}, keep_dims=True)",
    "tl.cumsum(total, {})",
    "tl.cumsum(total, {}, reverse=True)",
    "tl.flip(total, {})",
]

HEADER = f"""\
@jit
def larger_size(a, b):
    return tl.where(tl.maximum(a, -a - 0.5) > tl.maximum(b, -b - 0.5), a, b)


@jit
def from_memory(pointer, number):
    # The host cannot know the result.
    return tl.where(tl.load(pointer) < 99, number, 0)


@jit
def helper(value, flag):
    if flag > 0:
        return value - 1
    return value * 2


@jit
def kernel(x, y, out, {", ".join(SCALARS)}):
"""


@dataclass
class Axis:
    name: str
    side: int
    size: str
    start: str
    view: str = ""
    """What makes it broadcast along the other axes, such as `[:, None]`."""

    def seen(self, view):
        return Axis(self.name, self.side, self.size, self.start, view)


class Writer:
    def __init__(self, draw):
        self.draw, self.lines, self.depth, self.count = draw, [], 1, 0
        # Most oddities stop an access from being a view, so some kernels must have few.
        self.oddness = draw.choice([0.05, 0.15, 0.4])
        self.masking = draw.choice([0.1, 0.6])

    def usually(self, usual, *odd):
        return self.draw.choice(odd if self.draw.random() < self.oddness else usual)

    def line(self, text):
        self.lines.append("    " * self.depth + text)

    def define(self, text):
        self.count += 1
        self.line(f"v{self.count} = {text}")
        return f"v{self.count}"

    def axis(self, side, size, step):
        start = self.usually(
            [f"{step} * {side}"],
            f"{step} * {side} + shift",
            f"{step} * {side} - {self.draw.choice([1, 3, 8])}",
            f"{size} - ({step} + 1) * {side}",
            f"({step} * {side}).to(tl.int64)" if "program" in step else "shift",
        )
        return Axis(self.define(f"{start} + tl.arange(0, {side})"), side, size, start)

    def index(self, axis, may_wrap):
        i, n = axis.name, self.usually([axis.size], "other_size", f"({axis.size} - 1)", "24")
        wraps = [f"{i} % {n}", f"tl.minimum({i}, {n} - 1)", f"tl.where({i} < {n}, {i}, 0)"]
        index = self.usually(
            [i, i, *wraps] if may_wrap else [i],
            *wraps,
            f"{i} % {n} + shift",
            f"({i} + shift) % {n}",
            f"{i} % {n} % other_size",
            f"tl.minimum({n}, {i})",
            f"tl.maximum({i}, 0)",
            f"tl.where({i} >= {n}, 0, {i})",
            f"tl.where({i} < {n}, {i}, {i} - {n})",
            f"tl.where({i} % {n} < other_size, {i}, 1)",
            f"{n} - 1 - {i}",
            f"{i} + shift",
            f"{i} - 2",
            f"{i} * 2",
            f"{i} // 2",
            f"{i} ^ 1",
            f"{i}.to(tl.int64)",
            f"{i}.to(tl.int16)",
        )
        return f"({index}){axis.view}"

    def bound(self, axis):
        i, n = axis.name + axis.view, self.usually([axis.size], "other_size", "19", "16")
        own = f"tl.arange(0, {axis.side}){axis.view}"
        return self.usually(
            [
                f"{i} < {n}",
                f"{i} < {n}",
                f"{own} < {n} - ({axis.start})",
                f"({i} >= 0) & ({i} < {n})",
            ],
            f"{i} <= {n}",
            f"{n} > {i} + shift",
            f"~({i} >= {n})",
            f"~({i} < {n})",
            f"{i} >= shift",
            f"({i} > shift) & ({i} < {n})",
            f"({i} < {n}) & ({i} < other_size)",
            f"({i} < 3) | ({i} > {n})",
            f"{i} % other_size < {n}",
            f"({i} < {n}) & ({i} % other_size < 9)",
            f"tl.minimum({i}, other_size) < {n}",
            f"{i} * 2 < {n}",
            f"{i} != shift",
            f"{i}.to(tl.uint32) < {n}.to(tl.uint32)" if n in SIZES else f"{own} < {n}",
        )

    def mask(self, axes, chance):
        terms = [self.bound(axis) for axis in axes if self.draw.random() < chance]
        first, last = (axis.name + axis.view for axis in (axes[0], axes[-1]))
        extra = self.usually([""], "", "flag > 0", "tl.program_id(0) != 1", f"{first} >= {last}")
        return " & ".join(f"({term})" for term in [*terms, extra] if term)

    def strides(self, tensor, rank):
        strides = [
            f"{tensor}_stride * 9",
            f"{tensor}_stride",
            self.usually(["1"], "unit", "unit", "2"),
        ]
        if tensor != "out":
            strides[1] = self.usually([strides[1]], "0", "1", "72", "-40")
        strides = strides[-rank:]
        return strides[::-1] if self.draw.random() < 0.25 else strides

    def pointers(self, tensor, axes, strides):
        terms = [
            f"{self.index(axis, tensor != 'out')} * {stride}"
            for axis, stride in zip(axes, strides, strict=True)
        ]
        total = " + ".join(terms)
        base = self.usually([tensor], f"{tensor} + shift", f"{tensor} - 5", f"{tensor} + m * 8")
        return self.define(
            f"{base} + ({total})" if self.draw.random() < 0.5 else f"{base} + {total}"
        )

    def load(self, pointers, axes):
        mask = self.mask(axes, self.masking)
        other = self.usually(["0"], "3", "flag", f"{axes[-1].name}{axes[-1].view} % 4")
        return self.define(
            f"tl.load({pointers}, {mask}, {other})" if mask else f"tl.load({pointers})"
        )

    def tile(self, axes):
        tensor = self.draw.choice("xy")
        if len(axes) == 2 and self.draw.random() < 0.2:
            turned = in_order(*axes[::-1])
            loaded = self.load(self.pointers(tensor, turned, self.strides(tensor, 2)), turned)
            return f"tl.trans({loaded}).to(tl.float32)"
        axes = axes if self.draw.random() < 0.8 else [self.draw.choice(axes)]
        pointers = self.pointers(tensor, axes, self.strides(tensor, len(axes)))
        return f"{self.load(pointers, axes)}.to(tl.float32)"

    def loop(self, side, operands, use):
        """Walk along the depth. Each operand is a tensor, and its axes with None for the depth."""
        advances = self.draw.random() < 0.6
        first = Axis(self.define(f"tl.arange(0, {side})"), side, "depth", "0")
        strides = [self.strides(tensor, len(axes)) for tensor, axes in operands]

        def placed(axes, inner):
            return in_order(*(axis or inner for axis in axes))

        def point(inner):
            return [
                self.pointers(tensor, placed(axes, inner), own)
                for (tensor, axes), own in zip(operands, strides, strict=True)
            ]

        pointers = point(first) if advances else []
        rounds = f"tl.cdiv(depth, {side})"
        ranges = [
            f"1, {rounds}",
            f"{rounds} - 1, -1, -1",
            f"0, {rounds}, 2",
            "tl.program_id(0) + 1",
            "2",
        ]
        is_while = self.usually([False], False, True)
        counter = self.define("flag * 0") if is_while else "k"
        self.line(
            f"while {counter} < {rounds}:"
            if is_while
            else f"for k in range({self.usually([rounds], *ranges)}):"
        )
        self.depth += 1
        inner = self.axis(side, "depth", counter)
        pointers = pointers or point(inner)
        use(
            *(
                self.load(own, placed(axes, inner))
                for own, (_, axes) in zip(pointers, operands, strict=True)
            )
        )
        for own, (_, axes), stride in zip(pointers, operands, strides, strict=True):
            step = f"{side} * {stride[axes.index(None)]}"
            if advances:
                odd = [f"-{step}", "shift", f"{counter} * 8", f"tl.where({counter} > 0, {step}, 0)"]
                self.line(f"{own} = {own} + {self.usually([step], *odd)}")
        if is_while:
            self.line(f"{counter} = {counter} + 1")
        self.depth -= 1

    def store(self, axes):
        pointers = self.pointers("out", axes, self.strides("out", len(axes)))
        mask = self.mask(axes, 0.9)
        self.line("tl.debug_barrier()")
        function = self.draw.choice(["store"] * 5 + ["atomic_add"])
        self.line(f"tl.{function}({pointers}, total{', ' + mask if mask else ''})")
        if function == "store" and self.draw.random() < 0.2:
            self.line("tl.debug_barrier()")
            self.line(f"total = total + {self.load(pointers, axes)}")
            self.line("tl.debug_barrier()")
            self.line(f"tl.store({pointers}, total{', ' + mask if mask else ''})")

    def statement(self, axes):
        draw = self.draw
        axis = draw.randrange(len(axes))
        kind = draw.choice(["add"] * 4 + ["loop"] * 2 + ["mix"] * 4 + ["if", "call", "return"])
        if kind == "add":
            self.line(f"total = total + {self.tile(axes)}")
        elif kind == "loop":
            walked = [None if one is axes[axis] else one for one in axes]
            self.loop(
                axes[axis].side,
                [(draw.choice("xy"), walked)],
                lambda loaded: self.line(f"total = total + {loaded}"),
            )
        elif kind == "mix":
            self.line(f"total = total + {draw.choice(MIXES).format(axis)}")
        elif kind == "call":
            self.line("total = helper(total, flag)")
        elif kind == "return" and self.depth == 1:
            self.line(
                f"if {draw.choice([f'{axes[0].start} >= m', 'tl.program_id(1) == 1 + flag'])}:"
            )
            self.line("    return")
        elif self.depth < 3:
            for head in (
                f"if {draw.choice(['flag > 0', 'tl.program_id(0) == 1', 'm < n'])}:",
                "else:",
            ):
                self.line(head)
                self.depth += 1
                self.line("total = total + 1")
                self.statement(axes)
                self.depth -= 1


def in_order(*axes):
    views = (", ".join(":" if one is axis else "None" for one in axes) for axis in axes)
    return [
        axis.seen(f"[{view}]" if len(axes) > 1 else "")
        for axis, view in zip(axes, views, strict=True)
    ]


def random_kernel(draw):
    """Return its source, and the sides of the tile that each program stores."""
    writer = Writer(draw)
    multiplies = draw.random() < 0.4
    if multiplies:
        sides = [draw.choice([16, 64, 64, 128]), draw.choice([16, 32, 64])]
    else:
        sides = draw.choice(
            [[64], [256], [1, 32], [32, 1], [4, 8], [16, 32], [32, 64], [8, 16], [2, 4, 16]]
        )
    for name in SCALARS:
        if draw.random() < writer.oddness / 4:
            writer.line(f"{name} = from_memory(x, {name})")
    if draw.random() < 0.35:
        known = {
            "m": sides[0] * 2 - 8,
            "n": sides[-1] - 3,
            "depth": 72,
            "x_stride": 136,
            "y_stride": 64,
        }
        for name in draw.sample(list(known), 3):
            writer.line(f"{name} = flag * 0 + {known[name]}")
    steps = ["tl.program_id(0)", "tl.program_id(1)", "flag"]
    axes = in_order(*map(writer.axis, sides, ["m", "n", "other_size"], steps))
    writer.line(f"total = tl.zeros({sides}, tl.float32)")
    if multiplies:
        writer.loop(
            draw.choice([16, 32, 64]),
            [("x", [axes[0], None]), ("y", [None, axes[1]])],
            lambda a, b: writer.line(f"total = tl.dot({a}, {b}, total)"),
        )
    else:
        writer.line(f"total = total + {writer.tile(axes)}")
    for _ in range(draw.choice([0, 0, 1, 1, 2, 3])):
        writer.statement(axes)
    writer.store(axes)
    return HEADER + "\n".join(writer.lines) + "\n", sides


def random_scalars(draw, sides, is_round):
    """Return a grid, and each of `SCALARS`."""
    grid = [draw.randint(1, 3), draw.randint(1, 2) if len(sides) > 1 else 1]

    def size(whole):
        if is_round:
            return draw.choice([whole, max(whole - 8, 8), max(whole - 16, 16)])
        return draw.choice(
            [whole, whole - 1, whole - 8, draw.randint(-1, whole + 3), draw.randint(1, whole)]
        )

    m, n = (size(count * side) for count, side in zip(grid, (*sides, 32), strict=False))
    odd_strides = [0, 1, -1, -64, 67, 136, 132, draw.randint(-99, 99)]
    strides = [draw.choice([64, 136] if is_round else odd_strides) for _ in "xy"]
    wide = 16 + max(count * side for count, side in zip(grid, (*sides, 1), strict=False)) // 8 * 8
    strides.append(wide if is_round else draw.choice([wide, wide + 1, wide + 2, -wide, n]))
    unit = 1 if is_round else draw.choice([1, 1, 1, 0, -1, 2])
    shift = draw.choice([0, 8, 16, -8] if is_round else [0, 1, -1, -3, 5, -40])
    return grid, [
        m,
        n,
        size(draw.choice([64, 128])),
        size(32),
        *strides,
        unit,
        shift,
        draw.randint(0, 1),
    ]
