"""Random Metal code whose lanes part and meet, and what its SIMD-group functions must give.

A statement is its text and a function that runs it on one SIMD-group. That function takes the state
and the active lanes, and returns those that go on to the next statement.
"""

from dataclasses import dataclass, field

import numpy as np

LANES = np.arange(32, dtype=np.uint32)


def nobody():
    return np.zeros(32, bool)


@dataclass
class State:
    x: np.ndarray
    simd: int
    broken: np.ndarray = field(default_factory=nobody)
    continued: np.ndarray = field(default_factory=nobody)


def quad_sums(x, active):
    return np.repeat((x * active).reshape(8, 4).sum(axis=1), 4)


# Each takes `x & 255`, so that sums of floats are exact.
FUNCTIONS = {
    "simd_sum(v)": lambda v, active: v[active].sum(),
    "simd_sum(float(v))": lambda v, active: v[active].sum(),
    "simd_max(half(v))": lambda v, active: v[active].max(),
    "simd_xor(v)": lambda v, active: np.bitwise_xor.reduce(v[active]),
    "simd_prefix_exclusive_sum(v)": lambda v, active: (v * active).cumsum() - v,
    "simd_prefix_inclusive_sum(float(v))": lambda v, active: (v * active).cumsum(),
    "quad_sum(v)": quad_sums,
    "simd_broadcast_first(v)": lambda v, active: v[active][0],
    "simd_vote::vote_t(simd_ballot(v > 99))": lambda v, active: (
        (active & (v > 99)).astype(np.uint32) << LANES
    ).sum(),
}


class Generator:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def below(self, limit):
        return int(self.random.integers(limit))

    def condition(self):
        bit, lanes = self.below(12), self.below(33)
        simple = [
            (f"(x >> {bit} & 1)", lambda s: s.x >> bit & 1 != 0),
            (f"(x >> {bit} & 7) == 0", lambda s: s.x >> bit & 7 == 0),
            (f"lane < {lanes}", lambda _: lanes > LANES),
            ("simd == 1", lambda s: np.full(32, s.simd == 1)),
        ]
        kind = self.below(6)
        if kind < len(simple):
            return simple[kind]
        (a, first), (b, second) = self.condition(), simple[self.below(3)]
        if kind == len(simple):
            return f"({a} || {b})", lambda s: first(s) | second(s)
        return f"({a} && {b})", lambda s: first(s) & second(s)

    def call(self):
        text, function = list(FUNCTIONS.items())[self.below(len(FUNCTIONS))]

        def run(state, active):
            result = np.asarray(function(state.x & 255, active)).astype(np.uint32)
            state.x = np.where(active, state.x * np.uint32(33) + result + LANES, state.x)
            return active

        return f"v = x & 255; x = x * 33 + uint({text}) + lane;", run

    def leave(self, in_loop):
        word = ["return", "break", "continue"][self.below(3) if in_loop else 0]

        def run(state, active):
            state.broken = state.broken | (active & (word == "break"))
            state.continued = state.continued | (active & (word == "continue"))
            return nobody()

        return ("*out = x; return;" if word == "return" else f"{word};"), run

    def branch(self, depth, in_loop):
        text, holds = self.condition()
        first, run_first = self.block(depth, in_loop, may_leave=True)
        second, run_second = self.block(depth, in_loop) if self.below(2) else ("", lambda _, a: a)

        def run(state, active):
            taken = holds(state)
            return run_first(state, active & taken) | run_second(state, active & ~taken)

        return f"if ({text}) {{\n{first}\n}} else {{\n{second}\n}}", run

    def loop(self, depth):
        varies = self.below(3)
        body, run_body = self.block(depth, in_loop=True)

        def run(state, active):
            outer = state.broken, state.continued
            state.broken = nobody()
            turns = state.x >> 3 & 3 if varies else np.full(32, 2 + state.simd)
            for turn in range(turns.max() + 1):
                state.broken = state.broken | (active & (turns <= turn))
                state.continued = nobody()
                active = run_body(state, active & (turns > turn)) | state.continued
            finished = state.broken
            state.broken, state.continued = outer
            return finished

        turns = "x >> 3 & 3" if varies else "2 + simd"
        return f"for (uint left = {turns}; left > 0; --left) {{\n{body}\n}}", run

    def block(self, depth, in_loop=False, may_leave=False):
        makers = [self.call, lambda: self.branch(depth - 1, in_loop), lambda: self.loop(depth - 1)]
        statements = [makers[self.below(3) if depth else 0]() for _ in range(1 + self.below(2))]
        if may_leave and self.below(2):
            statements[self.below(2) :] = [self.leave(in_loop)]

        def run(state, active):
            for _, statement in statements:
                active = statement(state, active) if active.any() else active
            return active

        return "\n".join(text for text, _ in statements), run


def make(seed, programs, start):
    """Return the cases of a switch, and the final `x` of the threads that run each."""
    generator = Generator(seed)
    cases, results = [], []
    for number in range(programs):
        parts = [generator.block(3), generator.block(1)]
        cases.append(f"case {number}: {{\n{parts[0][0]}\n{parts[1][0]}\nbreak;\n}}")
        for first in range(0, len(start), 32):
            own = start[first : first + 32]
            state, active = State(np.resize(own, 32), first // 32), len(own) > LANES
            for _, run in parts:
                active = run(state, active)
            results.append(state.x[: len(own)])
    return "\n".join(cases), np.concatenate(results)
