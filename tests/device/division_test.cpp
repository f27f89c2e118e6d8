// Division by a value that is fixed for a launch, for which CUDA's host computes a reciprocal.
#include <random>

#include "compiler/ir/evaluate.h"
#include "support/numbers.h"
#include "tests/support/on_device.h"

namespace iron::testing {
namespace {

DEVICE_SUITE(Division);

IRON_KERNEL_T(divide_by_scalars, (u32, i32), Tensor<T> x, Tensor<T> out, Scalar<T> a, Scalar<T> b) {
  const auto own = load(x[program_id()]);
  const auto first = program_id() * 4;
  store(out[first], own / a);
  store(out[first + 1], own % a);
  store(out[first + 2], own / select(program_id() % 2 == 0, a, b));
  store(out[first + 3], own % (b / a));
}

TEST_P(Division, AnyDividendAndDivisor) {
  std::seed_seq seed{7};
  std::mt19937 random(seed);
  std::vector<ir::Bits> words{0,           1,           2,           3,           7,
                              641,         0xFFFF,      0x10000,     0x7FFF'FFFF, 0x8000'0000,
                              0x8000'0001, 0xFFFF'FFF9, 0xFFFF'FFFE, 0xFFFF'FFFF};
  while (words.size() < 64) words.push_back(random() >> (words.size() % 3 * 11));
  for (const DType dtype : std::initializer_list<DType>{u32, i32}) {
    const auto with = [&](ir::Opcode code, ir::Bits left, ir::Bits right) {
      return ir::evaluate(code, dtype, dtype, {left, right, 0}).value_or(0);
    };
    const auto number = [&](ir::Bits bits) {
      return static_cast<std::int64_t>(to_double(dtype, bits));
    };
    const Buffer x = filled(tabulate(64, [&](std::size_t i) { return number(words[i]); }), dtype);
    const Buffer out = zeros(256, dtype);
    const Grid grid = Grid::groups(2, 32);
    const CompiledKernel kernel = device().compile(divide_by_scalars::kernel_ir_for(dtype), grid);
    for (std::size_t k = 0; k < words.size(); ++k) {
      using enum ir::Opcode;
      const ir::Bits a = words[k];
      const ir::Bits b = words[(k + 9) % words.size()];
      kernel.launch(grid, {x, out, number(a), number(b)});
      device().synchronize();
      ASSERT_EQ(out.values(), tabulate(256,
                                       [&](std::size_t i) {
                                         const ir::Bits own = words[i / 4];
                                         const std::array results{
                                             with(div, own, a), with(rem, own, a),
                                             with(div, own, i / 4 % 2 == 0 ? a : b),
                                             with(rem, own, with(div, b, a))};
                                         return number(results.at(i % 4));
                                       }))
          << number(a) << " and " << number(b);
    }
  }
}

constexpr unsigned many_divisors = 50;

IRON_KERNEL_T(divide_by_many, (u32), Tensor<T> out, Scalar<u32> first) {
  Value<u32> total;
  for (unsigned k = 0; k < many_divisors; ++k) total += program_id() * 1000 / (first + k);
  store(out[program_id()], total);
}

TEST_P(Division, MoreDivisorsThanTheHostHasWordsFor) {
  const Buffer out = zeros(32, u32);
  run(divide_by_many::kernel_ir_for(u32), Grid::groups(1, 32), {out, 3});
  EXPECT_EQ(out.values(), tabulate(32, [](std::size_t i) {
              std::size_t total = 0;
              for (unsigned k = 0; k < many_divisors; ++k) total += i * 1000 / (3 + k);
              return total;
            }));
}

}  // namespace
}  // namespace iron::testing
