// A `dot` by ordinary multiply-adds, which keeps every bit of f32 and f64.
#include <algorithm>

#include "compiler/tile/engine.h"
#include "compiler/tile/operand_lines.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

// Each read of shared memory takes this many elements.
constexpr unsigned step = 4;

// Within a round, places are constants and reads can run ahead of the multiplies that need them.
constexpr unsigned max_round_multiplies = 1024;

Spread spread_over(unsigned length, unsigned first_bit, unsigned bits, bool is_consecutive,
                   Weights weights) {
  unsigned weight = is_consecutive ? std::min(step, power_of_two_in(length) >> bits) : 1;
  for (unsigned bit = first_bit; bit < first_bit + bits; ++bit, weight *= 2)
    weights.at(bit) = weight;
  return Spread::covering(length, weights);
}

// The squarer a thread's block is, the less it reads for each multiply.
Layout result_layout(const Product& product) {
  const unsigned group = product.machine.threads;
  const Weights down = with_top_digit({}, group, product.shape.rows);
  const Weights across =
      down == Weights() ? with_top_digit({}, group, product.shape.columns) : Weights();
  const auto part = [&](unsigned length, const Weights& top) {
    return top == Weights() ? length : length / odd_part_of(group);
  };
  unsigned row_bits = 0;
  unsigned column_bits = 0;
  for (unsigned threads = power_of_two_in(group); threads > 1; threads /= 2) {
    const unsigned rows = part(product.shape.rows, down) >> row_bits;
    const unsigned columns = part(product.shape.columns, across) >> column_bits;
    if (columns % 2 == 0 && (columns >= rows || rows % 2 != 0)) {
      ++column_bits;
    } else if (rows % 2 == 0) {
      ++row_bits;
    }
  }
  return {spread_over(product.shape.rows, column_bits, row_bits, product.left_is_transposed, down),
          spread_over(product.shape.columns, 0, column_bits, !product.right_is_transposed, across)};
}

void add_outer_product(Builder& builder, const Values& column, const Values& row, Values& sums) {
  auto element = sums.begin();
  for (const ValueId x : column) {
    for (const ValueId y : row) {
      *element = builder.apply(Opcode::fma, {x, y, *element});
      ++element;
    }
  }
}

void multiply(const Thread& thread, const Product& product, const LeftOperand& left,
              const Staged& right, Fragment& sum) {
  Builder& builder = *thread.builder;
  const Lines rows = Lines::of_left(std::get<Staged>(left));
  const Lines columns = Lines::of_right(right);
  unsigned round_depth = power_of_two_in(product.depth);
  while (round_depth > step && round_depth * sum.values.size() > max_round_multiplies)
    round_depth /= 2;
  const auto round = [&](const Values& arguments) {
    const Integer depth(builder, arguments[0]);
    Values sums(arguments.begin() + 1, arguments.end());
    for (unsigned offset = 0; offset < round_depth; offset += step) {
      const auto a = rows.read(thread, sum.layout.rows, depth, offset, step);
      const auto b = columns.read(thread, sum.layout.columns, depth, offset, step);
      for (unsigned k = 0; k < step; ++k) add_outer_product(builder, a[k], b[k], sums);
    }
    return sums;
  };
  sum.values = builder.for_range(builder.constant(u32, 0), builder.constant(u32, product.depth),
                                 builder.constant(u32, round_depth), sum.values, round);
}

}  // namespace

const Engine fma_engine{[](const Product& /*any*/) { return true; }, result_layout,
                        [](const Product& /*any*/) { return std::optional<Layout>(); }, multiply};

}  // namespace iron::passes::tiles
