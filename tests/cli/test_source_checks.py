"""The traps of tracing that only a kernel's source shows. A build refuses each at its line."""

import os
import re
import shutil

import pytest
from conftest import iron, make_project, records, succeeds, write

HELPERS = """#pragma once
#include <iron/iron.h>
using namespace iron;
#define SKIP_IF(condition) IRON_IF (condition) { continue; }
inline Value<u32> take(const Array<u32>& counter) { return atomic_add(counter[0], 1); }
inline Value<u32> take_two(Array<u32> counter) { take(counter); return take(counter); }
template <DType D> Value<D> peek(Element<D> place) { return load(place); }
inline auto taker(Array<u32> counter) { return [counter] { return take(counter); }; }
struct Queue {
  Array<u32> head, tail;
  Value<u32> push() const { return take(tail); }
  Value<u32> pop() const { return take(head); }
};
"""

FAULTY = """#include "helpers.h"
IRON_KERNEL_T(faulty, (u32), Tensor<T> t, Tensor<T> out) {
  for (unsigned k = 0; k < 4; ++k) {
    IRON_IF (load(t[k]) == 0) {
      store(out[k], 1);
      switch (k) { case 1: continue; }  // refused
    }
    SKIP_IF(load(t[k]) == 1)  // refused
  }
  for (const auto i : range(0, 4)) {
    IRON_IF (i == 1) store(out[i], 1);
    IRON_ELSE continue;  // refused
  }
  store(out[0], take(t) + peek(t[0]));  // refused
  store(out[0], load(t[0]) - take_two(t));  // refused
  store(out[take(t)], take(t));  // refused
  const auto next = [&] { return atomic_add(t[0], 1); };
  const auto read = [](const auto& array) { return load(array[0]); };
  const Array<u32> alias = t;
  store(out[0], max(next(), read(alias)));  // refused
  const Queue queue{t, out};
  store(out[0], queue.pop() * queue.pop());  // refused
  store(out[0], queue.pop() - peek(t[0]));  // refused
  int late = 0;
  float sign = 1;
  for (const auto i : range(0, 512)) {
    store(out[i], load(t[late / 256]));
    late = late + 1;  // refused
  }
  IRON_IF (load(t[0]) > 0) {
    sign = -1;  // refused
  }
  store(out[0], cast<u32>(cast<f32>(load(t[0])) * sign));
}
"""

SOUND = """#include "helpers.h"
IRON_KERNEL_T(sound, (u32), Tensor<T> t, Tensor<T> other, Tensor<T> out) {
  for (const auto i : range(0, 2)) {
    IRON_IF (i == 0) {
      for (unsigned k = 0; k < 3; ++k) {
        if (k == 1) continue;
        take(t);
      }
    }
    if constexpr (T == u32) continue;
    take(t);
  }
  const auto first = take(t);
  const Queue queue{t, other};
  store(out[0], first + peek(t[0]) + peek(t[0]) + take(other));
  store(out[1], queue.pop() + queue.push());
  store(out[2], Pack<u32, 2>{take(t), take(t)});
  const auto from_t = taker(t), from_other = taker(other);
  unsigned k = 9;
  for (const auto i : range(4, 5)) {
    unsigned weight = 1;
    for (k = 0; k < 2; ++k) weight *= 2;
    store(out[i], from_t() + from_other() + weight);
  }
}
IRON_TEST("sound", u32) {
  return TestSetup(sound::kernel_ir_for(dt))
      .input(TestBuffer::zeros("t", 1, dt))
      .input(TestBuffer::zeros("other", 1, dt))
      .expected(TestBuffer::from_values("out", {8, 4, 4, 5, 12}, dt))
      .grid_1d(1, 1);
}
"""


@pytest.mark.parametrize("compiler", [os.environ.get("CXX", "c++"), "clang++-22"])
def test_a_build_refuses_each_trap_at_its_line_and_nothing_else(tmp_path, sim, compiler):
    if shutil.which(compiler) is None:
        pytest.skip(f"{compiler} is not installed")
    project = write(make_project(tmp_path, faulty=FAULTY, sound=SOUND), {"src/helpers.h": HELPERS})
    marked = {n for n, line in enumerate(FAULTY.splitlines(), 1) if line.endswith("// refused")}
    for _ in range(2):
        done = iron(project, "test", "--device", "cpu", CXX=compiler)
        assert done.returncode != 0
        named = set(re.findall(r"(\w+\.\w+):(\d+):\d+: error", done.stderr))
        assert named == {("faulty.cpp", str(line)) for line in marked}, done.stderr

    (project / "src" / "faulty.cpp").unlink()
    done = succeeds(iron(project, "test", "--device", "cpu", "--json", CXX=compiler))
    assert [test["passed"] for test in records(done, "test")] == [True]
    assert "warning" not in done.stderr
