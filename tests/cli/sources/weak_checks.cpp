// Tests that could not fail, others that only look so, and jobs that share a name.
#include <iron/iron.h>

#include <cmath>

using namespace iron;

IRON_KERNEL_T(copied, (f32), Tensor<T> x, Tensor<T> out) {
  store(out[program_id<0>()], load(x[program_id<0>()]));
}

static TestBuffer numbers(const Key& name, const std::vector<double>& values) {
  return TestBuffer::from_values(name, values, f32);
}

static TestSetup launching(const Kernel& kernel, const TestBuffer& x) {
  return TestSetup(kernel).input(x).grid_1d(x.size(), 1);
}

static TestSetup copying(const std::vector<double>& values) {
  return launching(copied::kernel_ir_for(f32), numbers("x", values))
      .expected(numbers("out", values));
}

static TestSetup expecting_input(const Kernel& kernel) {
  return launching(kernel, numbers("x", {1}))
      .input(numbers("out", {0}))
      .expected(numbers("x", {1}));
}

static TestSetup drawn() { return copying(draw_buffer("x", draw_size("n", 0, 9), f32).values()); }

static Kernel in_metal() { return metal_kernel("copied.metal", "copied"); }

IRON_TEST("weak/relative", f32) { return copying({5, -7}).tolerance(1); }
IRON_TEST("weak/absolute", f32) { return copying({2e-4, 0}).tolerance(1e-2, 1e-2); }
IRON_TEST("weak/infinite", f32) { return copying({1}).tolerance(INFINITY).allow_weak_check(); }
IRON_TEST("weak/nan", f32) { return copying({NAN, NAN}); }
IRON_TEST("weak/nan and tolerance", f32) { return copying({NAN, 0.5}).tolerance(1, 1); }
IRON_TEST("weak/small step", f32) { return copying({1}).input(numbers("out", {1 + 1e-5})); }
IRON_TEST("weak/empty", f32) { return copying({}); }
IRON_TEST("weak/input", f32) { return expecting_input(copied::kernel_ir_for(dt)); }
IRON_TEST("weak/metal input", f32) { return expecting_input(in_metal()); }
IRON_TEST("weak/drawn", f32) { return drawn().tolerance(0, 2); }
IRON_TEST("weak/one of two", f32) {
  return copying({5})
      .tolerance(0, 0.1)
      .then(copied::kernel_ir_for(dt))
      .grid_1d(1, 1)
      .input(numbers("small", {0.01}))
      .expected(numbers("second", {0.01}))
      .view("x", "small")
      .view("out", "second");
}

IRON_TEST("sound/zeros", f32) { return copying({0, -0.0}).tolerance(1, 1); }
IRON_TEST("sound/small", f32) { return copying({2e-4, 0}).tolerance(1e-2); }
IRON_TEST("sound/some nan", f32) { return copying({NAN, 1}); }
IRON_TEST("sound/input too", f32) { return copying({1}).expected(numbers("x", {1})); }
IRON_TEST("sound/meant", f32) { return copying({NAN}).allow_weak_check(); }
IRON_TEST("sound/drawn", f32) { return drawn().tolerance(0, 0.5); }
IRON_TEST("sound/metal", f32) {
  return launching(in_metal(), numbers("x", {1})).expected(numbers("out", {1}));
}
IRON_TEST("sound/empty grid", f32) {
  return launching(in_metal(), numbers("x", {}))
      .input(numbers("out", {3}))
      .expected(numbers("out", {3}))
      .expected(numbers("x", {}));
}
IRON_TEST("sound/family", f32) { return copying({1}); }
IRON_TEST("sound/family", f32) { return copying({1, 2}); }

IRON_TEST("skips/a", f32) { return copying({1}).skip_on("cpu"); }
IRON_TEST("skips/b", f32) { return copying({1}).skip_on("cpu").allow_weak_check(); }

IRON_TEST("repeated", f32) { return copying({1}); }  // first test
IRON_TEST("repeated", f32) { return copying({2}); }  // second test

static BenchSetup timing(std::size_t n) {
  return BenchSetup(copied::kernel_ir_for(f32))
      .buffer(BenchBuffer::random("x", n, f32))
      .buffer(BenchBuffer::zeros("out", n, f32).output())
      .grid_1d(n, 1);
}

IRON_BENCH("family", f32) { return timing(axis("n", {0, 1})); }
IRON_BENCH("family", f32) { return timing(axis("n", {2})); }
IRON_BENCH("repeated", f32) { return timing(axis("n", {1, 2})); }  // first bench
IRON_BENCH("repeated", f32) { return timing(axis("n", {2, 3})); }  // second bench
