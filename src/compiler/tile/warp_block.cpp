#include "compiler/tile/warp_block.h"

#include <algorithm>

namespace iron::passes::tiles {

// The squarer a warp's part is, the less it reads for each multiply.
Layout WarpBlock::result_layout(const Product& product) const {
  const auto [height, width] = product.shape;
  unsigned row_bits = 0;
  unsigned column_bits = 0;
  for (unsigned warps = product.machine.threads / simd_size; warps > 1; warps /= 2) {
    const unsigned rows = height >> row_bits;
    const unsigned columns = width >> column_bits;
    const bool splits_columns = columns % (2 * side) == 0;
    if (rows % (2 * side) == 0 && (product.favours_rows || rows >= columns || !splits_columns)) {
      ++row_bits;
    } else if (splits_columns) {
      ++column_bits;
    }
  }
  const auto spread = [](unsigned length, auto weights, unsigned first_bit, unsigned bits) {
    for (unsigned k = 0; k < bits; ++k)
      weights.at(first_bit + k) = power_of_two_in(length) >> (bits - k);
    return Spread::covering(length, weights);
  };
  return {spread(height, down, lane_bits, row_bits),
          spread(width, across, lane_bits + row_bits, column_bits)};
}

bool WarpBlock::fits(const Product& product) const {
  return result_layout(product).size() <= max_fragment_elements;
}

std::optional<Layout> WarpBlock::left_layout(const Product& product) const {
  const Layout result = result_layout(product);
  Layout left{result.rows, Spread::covering(product.depth, across)};
  if (result.columns.weights != across || left.size() > max_fragment_elements / 2)
    return std::nullopt;
  return left;
}

}  // namespace iron::passes::tiles
