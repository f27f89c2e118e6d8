// A kernel that works in place, with a property test, and a bench that has rivals and a sweep.
#include <iron/iron.h>

using namespace iron;

IRON_KERNEL_T(saxpy, (f32), Tensor<T> x, Tensor<T> y, Scalar<f32> a, Scalar<u32> n) {
  const auto i = program_id<0>();
  IRON_IF(i < n) {
    store(y[i], a * load(x[i]) + load(y[i]));
  }
}

IRON_TEST("saxpy", f32) {
  const std::size_t n = draw_size("n", 1, 5000);
  const auto x = draw_buffer("x", n, dt);
  const auto y = draw_buffer("y", n, dt);
  std::vector<double> want = y.values();
  const std::vector<double> xs = x.values();
  for (std::size_t i = 0; i < n; ++i) want[i] += 2 * xs[i];
  return TestSetup(saxpy::kernel_ir_for(dt))
      .input(x)
      .input(y)
      .expected(TestBuffer::from_values("y", want, dt))
      .constant("a", 2)
      .constant("n", n)
      .grid_1d(n, 256);
}

IRON_BENCH("saxpy", f32) {
  const std::size_t n = axis("n", {1 << 8, 1 << 14, 1 << 22});
  BenchSetup setup = BenchSetup(saxpy::kernel_ir_for(dt))
                         .buffer(BenchBuffer::random("x", n, dt))
                         .buffer(BenchBuffer::random("y", n, dt).output())
                         .constant("a", 2)
                         .constant("n", n)
                         .grid_1d(n, 256);
  if (current_device().name.starts_with("cuda"))
    return setup.versus("by hand", cuda_kernel("cuda/saxpy.cu", "saxpy"));
  return setup.versus("loop", [n](const HostCall& call) {
    const float* x = call.pointer<float>("x");
    auto* y = call.pointer<float>("y");
    for (std::size_t i = 0; i < n; ++i) y[i] += 2 * x[i];
  });
}
