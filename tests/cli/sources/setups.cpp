// Setups that use each builder call, and setups with each mistake.
#include <iron/iron.h>

using namespace iron;

IRON_KERNEL(add, Tensor<T> x, Tensor<T> out, Scalar<T> amount) {
  const auto i = program_id<0>();
  store(out[i], load(x[i]) + amount);
}

IRON_KERNEL(twice, Tensor<T> data) {
  store(data[program_id<0>()], load(data[program_id<0>()]) * 2);
}

IRON_KERNEL_T(tiled, (f32), Tensor<T> out, Constant<u32> tile) {
  require(group_size<0>() != 256, "anything but the default");
  for (unsigned k = 0; k < tile; ++k) store(out[(program_id<0>() * tile) + k], cast<T>(k));
}

static TestBuffer numbers(const Key& name, const std::vector<double>& values) {
  return TestBuffer::from_values(name, values, f32);
}

static TestSetup adding(double amount) {
  return TestSetup(add::kernel_ir_for(f32)).constant("amount", amount).grid_1d(4, 2);
}

static TestSetup off_by(double error) {
  return adding(error).input(numbers("x", {1, 2, 3, 4})).expected(numbers("out", {1, 2, 3, 4}));
}

IRON_TEST("good/by index", f32) {
  return TestSetup(add::kernel_ir_for(dt))
      .input(numbers(0, {1, 2, 3}))
      .expected(numbers(1, {6, 7, 8}))
      .constant(2, 5)
      .threads(3, 2);
}
IRON_TEST("good/then", f32) {
  auto setup = adding(1);
  setup.input(numbers("x", {1, 2, 3, 4})).expected(numbers("out", {2, 3, 16, 20}));
  for (int round = 0; round < 2; ++round)
    setup.then(twice::kernel_ir_for(dt)).view("data", "out", 8).grid_2d(1, 1, {2, 1});
  return setup;
}
IRON_TEST("good/views", f32) {
  return adding(10)
      .input(numbers("both", {1, 2, 3, 4, 0, 0, 0, 0}))
      .expected(numbers("both", {1, 2, 3, 4, 11, 12, 13, 14}))
      .view("x", "both")
      .view("out", "both", 16);
}
IRON_TEST("good/grid from constants", f32) {
  return TestSetup(tiled::kernel_ir_for(dt))
      .grid([](const Constants& constants) { return Grid::linear(6 / constants["tile"], 1); })
      .constant("tile", 3)
      .expected(numbers("out", {0, 1, 2, 0, 1, 2}))
      .shape({2, 3});
}
IRON_TEST("good/manifest tolerance", f32) { return off_by(0.005); }
IRON_TEST("good/own tolerance", f32) { return off_by(0.4).tolerance(0, 0.5); }
IRON_TEST("good/spare", f32) {
  return off_by(0).constant("amuont", 1).input(numbers("extra", {1}));
}

IRON_TEST("bad/values", f32) {
  return adding(0).input(numbers("x", {1, 2.5, 3, 9})).expected(numbers("out", {1, 2, 3, 4}));
}
IRON_TEST("bad/unwritten", f32) {
  return adding(0).input(numbers("x", {0, 0, 0, 0})).expected(TestBuffer::zeros("out", 5, dt));
}
IRON_TEST("bad/exact", f32) { return off_by(1e-6).tolerance(0); }
IRON_TEST("bad/name", f32) {
  return adding(0).input(numbers("xs", {1, 2, 3, 4})).expected(numbers("out", {1, 2, 3, 4}));
}
IRON_TEST("bad/dtype", f32) {
  return adding(0).input(TestBuffer::zeros("x", 4, f16)).expected(numbers("out", {0, 0, 0, 0}));
}
IRON_TEST("bad/kernel dtype", i32) { return TestSetup(add::kernel_ir_for(dt)); }
IRON_TEST("bad/group", f32) { return off_by(0).grid_1d(4, 2048); }
IRON_TEST("bad/grid", f32) { return off_by(0).grid_1d(4, 3); }
IRON_TEST("bad/no grid", f32) {
  return TestSetup(twice::kernel_ir_for(dt)).expected(numbers("data", {1}));
}
IRON_TEST("bad/no scalar", f32) { return off_by(0).then(add::kernel_ir_for(dt)).grid_1d(4, 4); }
IRON_TEST("bad/no constant", f32) {
  return TestSetup(tiled::kernel_ir_for(dt)).expected(numbers("out", {0})).grid_1d(1, 1);
}
IRON_TEST("bad/expects nothing", f32) { return adding(0).input(numbers("x", {1})); }
IRON_TEST("bad/expects a stranger", f32) { return off_by(0).expected(numbers("other", {1})); }
IRON_TEST("bad/overlap", f32) { return off_by(0).view("x", "out"); }
IRON_TEST("bad/view", f32) { return off_by(0).view("x", "x", 2); }

namespace {

class LooseTest : public KernelTest {
 public:
  std::string name() const override { return "good/interface"; }
  std::vector<DType> dtypes() const override { return {f32}; }
  TestSetup setup(DType /*dt*/) const override { return off_by(0.4); }
  double tolerance(DType /*dt*/) const override { return 0.5; }
};

class CountedBench : public KernelBench {
 public:
  explicit CountedBench(unsigned samples) : samples_(samples) {}

  std::string name() const override { return "good/interface"; }
  std::vector<DType> dtypes() const override { return {f16}; }
  BenchSetup setup(DType dt) const override {
    return BenchSetup(twice::kernel_ir_for(dt))
        .buffer(BenchBuffer::zeros("data", 1000, dt))
        .grid_1d(1000, 100)
        .flops(500)
        .iterations(1, samples_);
  }
  std::uint64_t bytes_moved(const BenchSetup& setup) const override {
    return 2 * setup.buffer_bytes("data");
  }

 private:
  unsigned samples_;
};

}  // namespace

IRON_REGISTER_TEST(LooseTest);
IRON_REGISTER_BENCH(CountedBench, 700);

IRON_BENCH("large", f32) {
  constexpr std::size_t n = 64 << 20;
  return BenchSetup(add::kernel_ir_for(dt))
      .buffer(BenchBuffer::random("x", n, dt))
      .buffer(BenchBuffer::zeros("out", n, dt).output())
      .constant("amount", 1)
      .grid_1d(n, 256)
      .iterations(1, 1);
}
