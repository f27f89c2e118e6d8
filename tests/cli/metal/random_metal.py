"""Seeded Metal kernels with tangled control flow, and no races or divergent barriers."""

import random
from dataclasses import dataclass, replace

INPUTS = 4096
OUTPUTS = 8  # For each thread.

HEAD = f"""\
#include <metal_stdlib>
using namespace metal;

kernel void tangle(const device uint* in, device uint* out,
                   uint3 at [[thread_position_in_grid]], uint3 grid [[threads_per_grid]],
                   uint3 local [[thread_position_in_threadgroup]],
                   uint3 sides [[threads_per_threadgroup]],
                   uint3 group [[threadgroup_position_in_grid]],
                   uint t [[thread_index_in_threadgroup]], uint lane [[thread_index_in_simdgroup]],
                   uint simd [[simdgroup_index_in_threadgroup]]) {{
  threadgroup uint board[1024];
  const uint threads = grid.x * grid.y * grid.z, size = sides.x * sides.y * sides.z;
  const uint id = (at.z * grid.y + at.y) * grid.x + at.x;
  uint a = in[id % {INPUTS}], b = id, c = 1, u = in[group.x], own[5] = {{1, 2, 3, 4, 5}};
  float f = 0.5f;
"""


@dataclass(frozen=True)
class Scope:
    depth: int = 0
    together: bool = True  # The whole group is here, so there can be a barrier.
    leaves: bool = False  # Any thread may break or continue.
    in_loop: bool = False
    returns: bool = False
    shared: tuple[str, ...] = ("u", "group.x", "size")
    private: tuple[str, ...] = ("a", "b", "c", "a", "id", "t", "lane", "simd", "local.x", "at.y")


class Writer:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)

    def pick(self, *choices: str) -> str:
        return self.random.choice(choices)

    def number(self, scope: Scope, uniform: bool = False, depth: int = 2) -> str:
        small = f"{self.random.randrange(1, 40)}u"
        if depth == 0:
            return self.pick(small, *scope.shared, *(() if uniform else scope.private))
        x, y = (self.number(scope, uniform, self.random.randrange(depth)) for _ in range(2))
        return self.pick(
            f"({x} {self.pick(*'++-*^|&/%')} {y})",
            f"({x} {self.pick(*'+*/%', '>>', '<<')} {small})",
            f"in[({x} + {y}) % {INPUTS}]",
            f"in[uchar({x} + {small})]",
            f"uint(int({x}) {self.pick(*'/%')} int({y}))",
            f"min({x}, {y})",
        )

    def condition(self, scope: Scope, uniform: bool) -> str:
        x, y = (self.number(scope, uniform, 1) for _ in range(2))
        return self.pick(f"{x} % 3 == 0", f"{x} < {y}", f"{x} % 2 == 0 && {y} % 5 != 0")

    def work(self, scope: Scope) -> str:
        x, to = self.number(scope), self.pick(*"abc")
        slot = self.random.randrange(4, OUTPUTS)
        reduction = self.pick("sum", "max", "xor", "prefix_exclusive_sum")
        return self.pick(
            f"{to} = {to} * 3 + {x};",
            f"{to} = {self.number(scope, uniform=True)};",
            f"own[{self.number(scope, self.random.random() < 0.5, 0)} % 5] += {x};",
            f"{to} += own[{x} % 5];",
            f"out[{slot} * threads + id] += {x};",
            f"f = f * 0.75f + float({x} % 100) / 7;",
            f"f = simd_{self.pick('sum', 'min', 'prefix_inclusive_sum')}(f + float({x} % 9)) / 32;",
            f"{to} += {self.pick('simd', 'quad')}_{reduction}({x});",
            f"{to} += simd_shuffle{self.pick('', '_xor', '_down')}({to}, {x} % 32);",
            f"{to} ^= uint(simd_ballot({self.condition(scope, False)}));",
        )

    def branch(self, scope: Scope) -> str:
        uniform = self.random.random() < 0.4
        inner = replace(scope, together=scope.together and uniform)
        if self.random.random() < 0.2:
            cases = "".join(
                f"case {i}: {self.block(replace(inner, leaves=False, in_loop=False))}"
                f"{self.pick('break;', '')}\n"
                for i in range(3)
            )
            return f"switch ({self.number(scope, uniform, 1)} % 4) {{\n{cases}}}"
        otherwise = self.pick("", f" else {self.block(inner)}")
        return f"if ({self.condition(scope, uniform)}) {self.block(inner)}{otherwise}"

    def loop(self, scope: Scope) -> str:
        uniform, leaves = (self.random.random() < 0.5 for _ in range(2))
        i = f"i{scope.depth}"
        inner = replace(scope, in_loop=True, leaves=leaves)
        inner = replace(inner, together=scope.together and uniform and not leaves)
        if uniform:
            body = self.block(replace(inner, shared=(*scope.shared, i, i)))
            end = self.pick("3", f"{self.number(scope, True, 1)} % 5")
            return f"for (uint {i} = 0; {i} < {end}; ++{i}) {body}"
        body = self.block(replace(inner, private=(*scope.private, i, i)))
        return self.pick(
            f"for (uint {i} = t; {i} < 3 * size + 7; {i} += size) {{ a += in[{i}]; {body} }}",
            f"for (uint {i} = {self.number(scope, False, 1)} % 6; {i} > 0; --{i}) {body}",
        )

    def statement(self, scope: Scope) -> str:
        roll = self.random.random()
        if roll < 0.4 and scope.depth < 4:
            return self.branch(scope) if roll < 0.22 else self.loop(scope)
        if roll < 0.5 and scope.together:
            barrier = "threadgroup_barrier(mem_flags::mem_threadgroup);"
            read = f"b += board[{self.number(scope)} % size];"
            return f"board[t] = a; {barrier} {read} u += board[0]; {barrier}"
        if 0.5 < roll < 0.65 and scope.in_loop and (scope.leaves or scope.together):
            condition = self.condition(scope, not scope.leaves)
            return f"if ({condition}) {{ c += 7; {self.pick('break', 'continue')}; }}"
        if roll > 0.93 and scope.returns:
            return f"if ({self.condition(scope, False)}) {{ out[id] = ~a; return; }}"
        return self.work(scope)

    def block(self, scope: Scope, statements: int = 0) -> str:
        inner = replace(scope, depth=scope.depth + 1)
        count = statements or self.random.randrange(2, 5)
        return "{\n" + "\n".join(self.statement(inner) for _ in range(count)) + "\n}"


def random_kernel(seed: int) -> str:
    """Return the source of `tangle`, which reads INPUTS numbers and writes OUTPUTS a thread."""
    writer = Writer(seed)
    results = ["a", "b ^ own[a % 5]", "c + u", "as_type<uint>(f)"]
    stores = "".join(f"out[{i} * threads + id] = {value};\n" for i, value in enumerate(results))
    first = writer.block(Scope(), 7)
    last = writer.block(Scope(together=False, returns=True), 3)
    return f"{HEAD}{first}\n{last}\n{stores}}}\n"
