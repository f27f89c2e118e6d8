// Tests and benches that throw, crash and hang, among some that pass.
#include <iron/iron.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <stdexcept>

using namespace iron;

static const int greeting = std::puts("printed before main");

IRON_KERNEL_T(chase, (u32), Tensor<u64> offsets, Tensor<T> out) { store(out[load(offsets[0])], 1); }

IRON_KERNEL_T(spin, (u32), Tensor<T> flag) {
  IRON_WHILE (atomic_load(flag[0]) == 0) {
  }
}

IRON_KERNEL_T(insist, (u32), Tensor<T> out) {
  print("printed by thread {}", program_id<0>());
  IRON_ASSERT(load(out[0]) == 1, "it should be set");
}

template <class Setup>
static Setup one_thread(const Kernel& kernel) {
  return Setup(kernel).grid_1d(1, 1);
}

static TestSetup chase_to(double offset) {
  return one_thread<TestSetup>(chase::kernel_ir_for(u32))
      .input(TestBuffer::from_values("offsets", {offset}, u64))
      .expected(TestBuffer::from_values("out", {1}, u32));
}

IRON_TEST("fail/a passes", u32) { return chase_to(0); }
IRON_TEST("fail/b throws", u32) { throw std::out_of_range("no such oracle"); }
IRON_TEST("fail/c aborts", u32) {
  std::puts("printed before the abort");
  std::abort();
}
IRON_TEST("fail/d exits", u32) { std::exit(0); }
IRON_TEST("fail/e faults", u32) { return chase_to(0x1p50); }
IRON_TEST("fail/f passes", u32) { return chase_to(0); }
IRON_TEST("fail/g spins", u32) {
  const auto flag = TestBuffer::zeros("flag", 1, dt);
  return one_thread<TestSetup>(spin::kernel_ir_for(dt)).input(flag).expected(flag);
}
IRON_TEST("fail/h asserts", u32) {
  const auto out = TestBuffer::zeros("out", 1, dt);
  return one_thread<TestSetup>(insist::kernel_ir_for(dt)).input(out).expected(out);
}
IRON_TEST("fail/i \033[31m\"passes\"", u32) { return chase_to(0); }

// It leaves a child of its own, and says who both are.
IRON_TEST("sleeps", u32) {
  const pid_t child = ::fork();
  if (child != 0) std::printf("sleeping %d %d\n", ::getpid(), child);
  ::sleep(600);
  std::_Exit(0);
}

IRON_BENCH("fail/a spins", u32) {
  return one_thread<BenchSetup>(spin::kernel_ir_for(dt)).buffer(BenchBuffer::zeros("flag", 1, dt));
}
IRON_BENCH("fail/b throws", u32) { throw 7; }
IRON_BENCH("fail/c passes", u32) {
  return one_thread<BenchSetup>(chase::kernel_ir_for(dt))
      .buffer(BenchBuffer::zeros("offsets", 1, u64))
      .buffer(BenchBuffer::zeros("out", 1, dt));
}
