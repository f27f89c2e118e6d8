#include <iron/iron.h>

using namespace iron;

IRON_KERNEL(iron_exp, Tensor<T> input, Tensor<T> out, Scalar<u32> n) {
  const auto i = program_id<0>();
  IRON_IF(i < n) {
    store(out[i], exp(load(input[i])));
  }
}

static TestSetup exp_test(const TestBuffer& input) {
  std::vector<double> want = input.values();
  for (double& value : want) value = std::exp(value);
  return TestSetup(iron_exp::kernel_ir_for(input.dtype()))
      .input(input)
      .expected(TestBuffer::from_values("out", want, input.dtype()))
      .constant("n", input.size())
      .grid_1d(input.size(), 256);
}

IRON_TEST("unary/exp", f32, f16, bf16) { return exp_test(TestBuffer::random("input", 4099, dt)); }

IRON_TEST("unary/exp/extremes", f32, f16, bf16) {
  return exp_test(
      TestBuffer::from_values("input", {0, -infinity, infinity, NAN, 11, 89, -20, -200}, dt));
}

IRON_BENCH("unary/exp", f32, f16, bf16) {
  const std::size_t n = current_device().is_gpu ? 64 << 20 : 16 << 20;
  return BenchSetup(iron_exp::kernel_ir_for(dt))
      .buffer(BenchBuffer::random("input", n, dt))
      .buffer(BenchBuffer::zeros("out", n, dt).output())
      .constant("n", n)
      .grid_1d(n, 256);
}
