// What busy_verdicts.py times: a threaded kernel, and serial work that is slower even than that
// kernel on one core.
#include <cstdlib>

#include "kernels.h"

using namespace iron;

constexpr std::size_t n = 1024;
constexpr unsigned rounds = 400;

static bool is_serial_by_default() { return std::getenv("SERIAL") != nullptr; }

// One group is the work of one core.
static BenchSetup spinning(bool is_serial) {
  return BenchSetup(spin::kernel_ir_for(f32))
      .buffer(BenchBuffer::random("input", n, f32))
      .buffer(BenchBuffer::zeros("out", n, f32).output())
      .constant("rounds", is_serial ? 3 * rounds : rounds)
      .grid_1d(n, is_serial ? n : 64);
}

IRON_BENCH("unlike/bench", f32) {
  axis("trial", {0});
  return spinning(false).versus("serial", [](const HostCall& call) {
    const float* input = call.pointer<float>("input");
    auto* out = call.pointer<float>("out");
    for (std::size_t i = 0; i < n; ++i) {
      float value = input[i];
      for (unsigned round = 0; round < rounds / 3; ++round) value = (value * 0.5F) + input[i];
      out[i] = value;
    }
  });
}

IRON_BENCH("unlike/diff", f32) {
  axis("trial", {0});
  return spinning(is_serial_by_default());
}

IRON_BENCH("unlike/tune", f32) {
  const int first = is_serial_by_default() ? 1 : 0;
  const Choice choice =
      Tuning(spin::kernel_ir_for(dt), {n}).vary_setup("serial", {first, 1 - first}).choose();
  return spinning(choice["serial"] == 1);
}
