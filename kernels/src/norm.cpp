// Normalisations of each row of a matrix, with one group a row and f32 arithmetic.
#include <iron/iron.h>

#include <algorithm>
#include <span>

#include "rows.h"

using namespace iron;
using namespace iron::kernels;

IRON_KERNEL(softmax, Tensor<T> x, Tensor<T> out, Scalar<u32> n) {
  const auto row = row_start(n);
  Value<f32> peak = -infinity;
  for_each_run<T>(n, [&](const auto& i, auto width) {
    for (const auto& value : load_run(x[row + i], width)) peak = max(peak, value);
  });
  peak = group_max(peak);

  Value<f32> sum;
  for_each_run<T>(n, [&](const auto& i, auto width) {
    for (const auto& value : load_run(x[row + i], width)) sum += exp(value - peak);
  });
  const auto scale = 1.0f / group_sum(sum);

  for_each_run<T>(n, [&](const auto& i, auto width) {
    auto values = load_run(x[row + i], width);
    for (auto& value : values) value = exp(value - peak) * scale;
    store_run(out[row + i], values);
  });
}

IRON_KERNEL(rms_norm, Tensor<T> x, Tensor<T> weight, Tensor<T> out, Scalar<u32> n,
            Scalar<f32> epsilon) {
  const auto row = row_start(n);
  Value<f32> squares;
  for_each_run<T>(n, [&](const auto& i, auto width) {
    for (const auto& value : load_run(x[row + i], width)) squares = fma(value, value, squares);
  });
  const auto scale = rsqrt((group_sum(squares) / cast<f32>(n)) + epsilon);

  for_each_run<T>(n, [&](const auto& i, auto width) {
    auto values = load_run(x[row + i], width);
    const auto weights = load_run(weight[i], width);
    for (std::size_t k = 0; k < width; ++k) values[k] *= scale * weights[k];
    store_run(out[row + i], values);
  });
}

namespace {

constexpr std::size_t group = 256;
constexpr float epsilon = 1e-6f;

template <class Setup>
Setup over_rows(const Kernel& kernel, std::size_t rows, std::size_t n) {
  return Setup(kernel).constant("n", n).grid_1d(rows * group, group).shape({rows, n});
}

// Expects what `normalise` makes of each row, in double precision.
template <class Normalise>
TestSetup row_test(const Kernel& kernel, const TestBuffer& x, std::size_t n,
                   const Normalise& normalise) {
  std::vector<double> want = x.values();
  for (std::size_t first = 0; first < want.size(); first += n)
    normalise(std::span(want).subspan(first, n));
  return over_rows<TestSetup>(kernel, x.size() / n, n)
      .input(x)
      .expected(TestBuffer::from_values("out", want, x.dtype()));
}

TestSetup softmax_test(const TestBuffer& x, std::size_t n) {
  return row_test(softmax::kernel_ir_for(x.dtype()), x, n, [](std::span<double> row) {
    const double peak = std::ranges::max(row);
    double sum = 0;
    for (const double value : row) sum += std::exp(value - peak);
    for (double& value : row) value = std::exp(value - peak) / sum;
  });
}

TestSetup rms_test(std::size_t rows, std::size_t n, DType dt) {
  const auto weight = TestBuffer::random("weight", n, dt);
  const auto normalise = [weights = weight.values()](std::span<double> row) {
    double squares = 0;
    for (const double value : row) squares += value * value;
    const double scale = 1 / std::sqrt((squares / static_cast<double>(row.size())) + epsilon);
    for (std::size_t i = 0; i < row.size(); ++i) row[i] *= scale * weights[i];
  };
  return row_test(rms_norm::kernel_ir_for(dt), TestBuffer::random("x", rows * n, dt), n, normalise)
      .input(weight)
      .constant("epsilon", epsilon);
}

constexpr std::size_t bench_width = 4096;

BenchSetup row_bench(const Kernel& kernel, std::uint64_t flops_per_element) {
  const std::size_t rows = current_device().is_gpu ? 16384 : 4096;
  return over_rows<BenchSetup>(kernel, rows, bench_width)
      .buffer(BenchBuffer::random("x", rows * bench_width, kernel.dtype()))
      .buffer(BenchBuffer::zeros("out", rows * bench_width, kernel.dtype()).output())
      .flops(flops_per_element * rows * bench_width);
}

}  // namespace

IRON_TEST("norm/softmax", f32, f16, bf16) {
  constexpr std::size_t n = 4099;
  return softmax_test(TestBuffer::random("x", 5 * n, dt).map_f32([](float x) { return 8 * x; }), n);
}

IRON_TEST("norm/softmax/extremes", f32, f16, bf16) {
  return softmax_test(
      TestBuffer::from_values(
          "x", {1000, 999, 0, -1000, -1000, -1000, -infinity, 1, -infinity, 1, NAN, 2}, dt),
      3);
}

IRON_BENCH("norm/softmax", f32, f16, bf16) { return row_bench(softmax::kernel_ir_for(dt), 5); }

IRON_TEST("norm/rms", f32, f16, bf16) { return rms_test(5, 4099, dt); }
IRON_TEST("norm/rms/one", f32, f16, bf16) { return rms_test(3, 1, dt); }

IRON_BENCH("norm/rms", f32, f16, bf16) {
  return row_bench(rms_norm::kernel_ir_for(dt), 4)
      .buffer(BenchBuffer::random("weight", bench_width, dt))
      .constant("epsilon", epsilon);
}
