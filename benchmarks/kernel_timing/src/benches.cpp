// What kernel_verdicts.py and versus_do_bench.py time. They give the axes their values.
#include "kernels.h"

using namespace iron;

static BenchSetup mapping(const Kernel& kernel, std::size_t n) {
  return BenchSetup(kernel)
      .buffer(BenchBuffer::random("input", n, kernel.dtype()))
      .buffer(BenchBuffer::zeros("out", n, kernel.dtype()).output())
      .grid_1d(n, 256);
}

static BenchSetup trial(unsigned percent_of_work) {
  axis("trial", {0});
  const DeviceInfo& device = current_device();
  const auto spinning = [&](unsigned percent) {
    const std::size_t n = std::size_t{device.processors} * (device.is_gpu ? 2048 : 512);
    return mapping(spin::kernel_ir_for(f32), n)
        .constant("rounds", percent * (device.is_gpu ? 80 : 10));
  };
  return spinning(100).versus("rival", spinning(percent_of_work));
}

IRON_BENCH("verdicts/same", f32) { return trial(100); }
IRON_BENCH("verdicts/more", f32) { return trial(110); }

IRON_BENCH("times/exp", f32, bf16) {
  return mapping(plain_exp::kernel_ir_for(dt), axis("n", {1 << 24}));
}
IRON_BENCH("times/spin", f32) {
  return mapping(spin::kernel_ir_for(dt), axis("n", {1 << 24})).constant("rounds", 200);
}
