#include <iron/iron.h>

#include <numeric>

#include "rows.h"

using namespace iron;
using namespace iron::kernels;

// Group g adds up the `span` elements from g * span, or as many of them as there are.
IRON_KERNEL_TU(sum_spans, (f32, f16, bf16), (f32, f16, bf16), Tensor<T> input, Tensor<U> out,
               Scalar<u32> n, Scalar<u32> span) {
  const auto start = row_start(span);
  Value<f32> sum;
  for_each_run<T>(min(span, n - min(start, n)), [&](const auto& i, auto width) {
    for (const auto& value : load_run(input[start + i], width)) sum += value;
  });
  store(out[group_id<0>()], cast<U>(group_sum(sum)), local_id<0>() == 0);
}

namespace {

constexpr std::size_t group = 256;
constexpr std::size_t span = 32768;

constexpr std::size_t spans_in(std::size_t n) { return (n + span - 1) / span; }

// Two launches and no atomics, so the result is the same from run to run. Partials stay in f32.
template <class Setup>
Setup sum_launches(std::size_t n, DType dt) {
  return Setup(sum_spans::kernel_ir_for(dt, f32))
      .view("out", "partials")
      .constant("n", n)
      .constant("span", span)
      .grid_1d(spans_in(n) * group, group)
      .then(sum_spans::kernel_ir_for(f32, dt))
      .view("input", "partials")
      .constant("n", spans_in(n))
      .constant("span", spans_in(n))
      .grid_1d(group, group);
}

// The values are positive, so that a lost or repeated one cannot hide in cancellation.
TestSetup sum_test(std::size_t n, DType dt) {
  const auto input = TestBuffer::random("input", n, dt).map_f32([](float x) { return x * x; });
  const std::vector<double> values = input.values();
  return sum_launches<TestSetup>(n, dt)
      .input(input)
      .input(TestBuffer::zeros("partials", spans_in(n), f32))
      .expected(TestBuffer::from_values("out", {std::reduce(values.begin(), values.end())}, dt));
}

}  // namespace

IRON_TEST("reduce/sum", f32, f16, bf16) { return sum_test((2 * span) + 13, dt); }
IRON_TEST("reduce/sum/short", f32, f16, bf16) { return sum_test(13, dt); }
IRON_TEST("reduce/sum/one", f32, f16, bf16) { return sum_test(1, dt); }

IRON_BENCH("reduce/sum", f32, f16, bf16) {
  const std::size_t n = current_device().is_gpu ? 256 << 20 : 32 << 20;
  return sum_launches<BenchSetup>(n, dt)
      .buffer(BenchBuffer::random("input", n, dt))
      .buffer(BenchBuffer::zeros("partials", spans_in(n), f32))
      .buffer(BenchBuffer::zeros("out", 1, dt).output())
      .bytes_moved(n * size_of(dt))
      .flops(n);
}
