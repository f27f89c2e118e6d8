// A tuning whose faster candidate has a race. The environment shapes it, for one build to serve
// all.
#include <iron/iron.h>

#include <cstdlib>
#include <string>

using namespace iron;

static bool is(const std::string& mode) {
  const char* given = std::getenv("MODE");
  return given != nullptr && given == mode;
}

// Each thread adds its group's first element. `racy` drops the barrier, and some busy work.
IRON_KERNEL_T(spread, (f32), Tensor<T> x, Tensor<T> out, Constant<boolean> racy,
              Constant<u32> rounds) {
  auto first = shared<T>(1);
  const auto i = program_id<0>();
  Value<T> value = load(x[i]);
  IRON_IF(local_id<0>() == 0) {
    store(first[0], value);
  }
  if (!racy.value_or(false)) {
    barrier();
    for (const auto round : range(0, rounds.value_or(7)))
      value = max(value, value - abs(value) - cast<T>(round));
  }
  store(out[i], value + load(first[0]));
}

template <class Setup>
static Setup launch(std::size_t n) {
  const Kernel kernel = spread::kernel_ir_for(f32);
  if (is("says where")) throw Error(Error::Kind::usage, "on " + current_device().architecture);
  if (is("untuned")) return Setup(kernel).grid_1d(n, 64);
  const bool lacks_racy = is("withdrawn") || (is("by device") && current_device().name == "sim");
  Tuning tuning(kernel, {n});
  tuning.vary("racy", lacks_racy ? std::vector<ConstValue>{0} : std::vector<ConstValue>{0, 1})
      .where([](const Constants& c) { return !is("constrained") || c["racy"] == 0; })
      .where([n](const Constants& c) { return !is("large") || c["racy"] == 0 || n > 4096; })
      .reach(2);
  if (!is("no axis")) tuning.vary_setup("effort", {1});
  const Choice choice = tuning.choose();
  if (is("refused") && choice["racy"] == 1) throw Error(Error::Kind::usage, "that one races");
  if (is("needs a gpu")) throw Error(Error::Kind::system, "there is no GPU");
  return Setup(kernel)
      .constants(choice.constants())
      .constant("rounds", is("reworked") ? 300 : 200)
      .grid_1d(n, is("reworked") ? 32 : 64);
}

static TestSetup checking(const TestBuffer& x) {
  const std::vector<double> values = x.values();
  std::vector<double> want = values;
  for (std::size_t i = 0; i < want.size(); ++i) want[i] += values[i / 64 * 64];
  return launch<TestSetup>(x.size()).input(x).expected(TestBuffer::from_values("out", want, f32));
}

IRON_TEST("spread", f32) {
  TestSetup setup = checking(TestBuffer::random("x", 128, dt));
  if (is("bench only")) setup.skip_on("sim");
  return setup;
}

IRON_TEST("spread/drawn", f32) {
  TestSetup setup = checking(draw_buffer("x", 64 * draw_size("groups", 1, 2), dt)).cases(2);
  if (is("bench only")) setup.skip_on("sim");
  return setup;
}

IRON_BENCH("spread", f32) {
  const std::size_t n = is("large") ? (1 << 17) + 64 : 8192;
  return launch<BenchSetup>(n)
      .buffer(BenchBuffer::random("x", n, dt))
      .buffer(BenchBuffer::zeros("out", n, dt).output());
}
