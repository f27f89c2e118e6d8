// Kernels of any length, and as many tests as SCALING_TESTS says.
#include <iron/iron.h>

#include <cstdlib>
#include <vector>

using namespace iron;

IRON_KERNEL_T(long_chain, (f32), Tensor<T> x, Constant<u32> steps) {
  const auto i = program_id<0>();
  Value<T> sum = 1.0f;
  for (std::uint32_t step = 0; step < steps.value_or(1); ++step) {
    sum = fma(sum, 0.5f, load(x[i + step]));
    if (step % 16 != 15) continue;
    IRON_IF(sum > 2.0f) {
      store(x[i], sum);
    }
  }
  store(x[i], sum);
}

// What an analysis learns of the newest value takes a round for each step to reach the oldest.
IRON_KERNEL_T(delay_line, (f32), Tensor<T> x, Scalar<u32> rounds, Constant<u32> steps) {
  const auto i = program_id<0>();
  std::vector<Value<T>> line(steps.value_or(1));
  for (const auto round : range(0, rounds)) {
    for (std::size_t k = 0; k + 1 < line.size(); ++k) line[k] = line[k + 1];
    line.back() = load(x[i + round]);
  }
  store(x[i], line.front());
}

IRON_KERNEL_T(many_tiles, (f32), Tensor<T> x, Tensor<T> out, Scalar<u32> rows,
              Constant<u32> steps) {
  const View from(x, rows, 16);
  const View to(out, rows, 16);
  for (std::uint32_t step = 0; step < steps.value_or(1); ++step)
    store(to(step * 16, 0), exp(load(from(step * 16, 0), {16, 16})));
}

namespace {

class Numbered : public KernelTest {
 public:
  explicit Numbered(unsigned long number) : number_(number) {}
  std::string name() const override { return "test " + std::to_string(number_); }
  std::vector<DType> dtypes() const override { return {f32}; }
  TestSetup setup(DType dt) const override {
    const auto value = static_cast<double>(number_);
    return TestSetup(long_chain::kernel_ir_for(dt))
        .input(TestBuffer::from_values("x", {value}, dt))
        .expected(TestBuffer::from_values("x", {value + 0.5}, dt))
        .tolerance(0)
        .grid_1d(1, 1);
  }

 private:
  unsigned long number_;
};

bool register_all() noexcept {
  const char* count = std::getenv("SCALING_TESTS");
  for (unsigned long left = count != nullptr ? std::strtoul(count, nullptr, 10) : 1; left > 0;
       --left)
    register_test(std::make_unique<Numbered>(left));
  return true;
}

[[maybe_unused]] const bool registered = register_all();

}  // namespace
