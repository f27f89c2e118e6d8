// Threads that work together: each group normalises one row.
#include <iron/iron.h>

using namespace iron;

IRON_KERNEL(rms_norm, Tensor<T> x, Tensor<T> out, Scalar<u32> n) {
  auto row = group_id<0>() * n;
  Value<f32> squares = 0.0f;
  for (auto i : range(local_id<0>(), n, group_size<0>())) {
    auto v = cast<f32>(load(x[row + i]));
    squares += v * v;
  }
  auto scale = rsqrt(group_sum(squares) / cast<f32>(n) + 1e-6f);
  for (auto i : range(local_id<0>(), n, group_size<0>())) {
    store(out[row + i], cast<T>(cast<f32>(load(x[row + i])) * scale));
  }
}

// `iron tune` finds the best size of group, which the test and the bench then both get.
static Grid a_group_for_each_row(DType dt, size_t rows, size_t n) {
  auto choice = Tuning(rms_norm::kernel_ir_for(dt), {rows, n})
                    .vary_group({256, 32, 64, 128, 512, 1024})
                    .choose();
  return Grid::groups(rows, choice["group"]);
}

IRON_TEST("norm/rms", f32, f16, bf16) {
  const size_t rows = 3;
  const size_t n = 1000;
  auto x = TestBuffer::random("x", rows * n, dt);
  std::vector<double> want = x.values();
  for (size_t row = 0; row < rows * n; row += n) {
    double squares = 0;
    for (size_t i = row; i < row + n; ++i) squares += want[i] * want[i];
    for (size_t i = row; i < row + n; ++i) want[i] /= std::sqrt(squares / n + 1e-6);
  }
  return TestSetup(rms_norm::kernel_ir_for(dt))
      .input(x)
      .expected(TestBuffer::from_values("out", want, dt))
      .constant("n", n)
      .grid(a_group_for_each_row(dt, rows, n))
      .shape({rows, n});
}

IRON_BENCH("norm/rms", f32, f16, bf16) {
  const size_t rows = current_device().is_gpu ? 16384 : 4096;
  const size_t n = 4096;
  return BenchSetup(rms_norm::kernel_ir_for(dt))
      .buffer(BenchBuffer::random("x", rows * n, dt))
      .buffer(BenchBuffer::zeros("out", rows * n, dt).output())
      .constant("n", n)
      .grid(a_group_for_each_row(dt, rows, n))
      .flops(3 * rows * n)
      .shape({rows, n});
}
