// A `dot` by Metal's `simdgroup_matrix`: a SIMD-group multiplies 8 rows by 8 columns, 8 deep.
//
// Metal defines the product for matrices of one type, so 16-bit operands become f32 as they are
// read.
#include <algorithm>

#include "compiler/tile/operand_lines.h"
#include "compiler/tile/warp_block.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

// Which lane has which two elements is not in Metal's specification. This is what Apple's GPUs do.
constexpr WarpBlock block{8, {0, 1, 2, 0, 4}, {2, 0, 0, 4}};

// Returns the thread's two columns of the left operand, in the square at a depth.
std::vector<Values> held_columns(Builder& builder, const Fragment& left, unsigned depth) {
  std::vector<Values> columns(2);
  for (std::size_t k = 0; k < 2; ++k) {
    for (std::size_t row = 0; row < left.layout.rows.size(); ++row)
      columns[k].push_back(builder.cast(left.at(row, (depth / 4) + k), f32));
  }
  return columns;
}

void multiply(const Thread& thread, const Product& product, const LeftOperand& left,
              const Staged& right, Fragment& sum) {
  Builder& builder = *thread.builder;
  const Integer lane_row = Spread{block.down}.first(thread.number);
  const Integer lane_column = Spread{block.across}.first(thread.number);
  const auto add_step = [&](const std::vector<Values>& a, Integer depth, Values sums) {
    const Values b =
        Lines::of_right(right).read(thread, sum.layout.columns, depth + lane_row, 0, 1)[0];
    auto next = sums.begin();
    for (std::size_t row = 0; row < a[0].size(); ++row) {
      for (std::size_t column = 0; column < b.size(); column += 2) {
        const Values operands{a[0][row], a[1][row], b[column], b[column + 1], next[0], next[1]};
        next = std::ranges::copy(builder.intrinsic("multiply_8x8", operands, 2, f32), next).out;
      }
    }
    return sums;
  };

  if (const auto* held = std::get_if<Fragment>(&left)) {
    for (unsigned k = 0; k < product.depth; k += block.side)
      sum.values = add_step(held_columns(builder, *held, k), number(builder, k), sum.values);
    return;
  }
  const Lines rows = Lines::of_left(std::get<Staged>(left));
  sum.values = builder.for_range(
      builder.constant(u32, 0), builder.constant(u32, product.depth),
      builder.constant(u32, block.side), sum.values, [&](const Values& arguments) {
        const Integer depth(builder, arguments[0]);
        return add_step(rows.read(thread, sum.layout.rows, depth + lane_column, 0, 2), depth,
                        {arguments.begin() + 1, arguments.end()});
      });
}

}  // namespace

const Engine simdgroup_engine{
    [](const Product& product) { return !product.machine.is_cuda() && block.fits(product); },
    [](const Product& product) { return block.result_layout(product); },
    [](const Product& product) { return block.left_layout(product); }, multiply};

}  // namespace iron::passes::tiles
