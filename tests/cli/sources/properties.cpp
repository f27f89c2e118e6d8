// Property tests, for test_properties.py.
#include <iron/iron.h>

#include <cstdlib>

using namespace iron;

// It copies, but for the element at `hole` and for values above `limit`.
IRON_KERNEL_T(copy, (f32), Tensor<T> x, Tensor<T> out, Scalar<u32> n, Scalar<u32> hole,
              Scalar<f32> limit) {
  const auto i = program_id<0>();
  IRON_IF((i < n) & (i != hole)) {
    store(out[i], min(load(x[i]), limit));
  }
}

static TestSetup copying(std::size_t n, unsigned hole = ~0U, float limit = 100) {
  const auto x = draw_buffer("x", n, f32, -10, 10);
  return TestSetup(copy::kernel_ir_for(f32))
      .input(x)
      .expected(x.rename("out"))
      .constant("n", n)
      .constant("hole", hole)
      .constant("limit", limit)
      .grid_1d(n, 64);
}

IRON_TEST("holds", f32) { return copying(draw_size("n", 1, 3000)); }
IRON_TEST("holds/briefly", f32) { return copying(draw_size("n", 1, 3000)).cases(3); }
IRON_TEST("size", f32) { return copying(draw_size("n", 1, 3000), 36); }
IRON_TEST("value", f32) { return copying(draw_size("n", 1, 3000), ~0U, 9.5); }

// Sizes from 20 to 99 fail too, but in another way.
IRON_TEST("kind", f32) {
  const std::size_t n = draw_size("n", 1, 3000);
  return n >= 20 && n < 100 ? copying(n).grid_1d(n, 2048) : copying(n, 50);
}

IRON_TEST("crash", f32) {
  const std::size_t n = draw_size("n", 1, 3000);
  if (n > 2000) std::abort();
  return copying(n);
}

IRON_TEST("empty range", f32) { return copying(draw_size("n", 5, 4)); }

IRON_TEST("plain", f32) {
  const auto x = TestBuffer::random("x", 8, dt);
  return TestSetup(copy::kernel_ir_for(dt))
      .input(x)
      .expected(x.rename("out"))
      .constant("n", 8)
      .constant("hole", 3)
      .constant("limit", 1)
      .grid_1d(8, 8);
}
