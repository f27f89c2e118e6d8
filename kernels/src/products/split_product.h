// A small result with a long sum, whose parts a second launch adds up.
#pragma once

#include <optional>

#include "tiling.h"

namespace iron::kernels {

/// Where a kernel finds an operand of a product
struct StoredOperand {
  const char* name;
  std::size_t stride;  ///< Between its stored rows
  std::size_t step;    ///< Between its matrices
  bool is_transposed;
};

/// Return a tile as `product_choices` does, and its `parts`, if two launches should beat one
std::optional<Constants> split_choices(const DeviceInfo& device, DType dt,
                                       const ProductSizes& sizes);

/// Add the launches that write "out"
void add_split_product(Plan& plan, const StoredOperand& left, const StoredOperand& right,
                       const ProductSizes& sizes, const Constants& choices);

}  // namespace iron::kernels
