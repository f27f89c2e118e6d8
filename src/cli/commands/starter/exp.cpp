// A kernel, its test and its benchmark. Run them with `iron test` and `iron bench`.
#include <iron/iron.h>

using namespace iron;

// One element a thread. Iron turns this into wide loads on a GPU, and into SIMD on a CPU.
IRON_KERNEL(iron_exp, Tensor<T> input, Tensor<T> out) {
  auto i = program_id<0>();
  store(out[i], exp(load(input[i])));
}

IRON_TEST("unary/exp", f32, f16, bf16) {
  auto input = TestBuffer::random("input", 1024, dt);
  return TestSetup(iron_exp::kernel_ir_for(dt))
      .input(input)
      .expected(input.map_f32([](float x) { return std::exp(x); }).rename("out"))
      .grid_1d(1024, 256);
}

IRON_BENCH("unary/exp", f32, f16, bf16) {
  const size_t n = current_device().is_gpu ? 64 << 20 : 16 << 20;
  return BenchSetup(iron_exp::kernel_ir_for(dt))
      .buffer(BenchBuffer::random("input", n, dt))
      .buffer(BenchBuffer::zeros("out", n, dt).output())
      .grid_1d(n, 256);
}
