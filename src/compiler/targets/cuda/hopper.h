// The text for Hopper's ops.
//
// - `tensor_map(tensor, rows, columns, row_stride, box_rows, box_columns)` gives the address of a
//   map for TMA, or 0 if the host could not make one.
// - `wgmma(sums..., steps...)` starts a product. Each step is a left operand, as one descriptor or
//   four u32, and a right descriptor. The text is their dtype. Bit 0 of the immediate says that the
//   left operand's rows are consecutive, and bit 1 that the right one's columns are.
// - `wgmma_wait(sums...)` gives the sums once all but the last `immediate` products have ended.
#pragma once

#include <optional>

#include "abi/tensor_map.h"
#include "compiler/ir/function.h"

namespace iron::emit {

/// Return the map for a `tensor_map` op, unless the host cannot work out its sizes
std::optional<abi::TensorMap> tensor_map_of(const ir::Function& function,
                                            const std::vector<const ir::Op*>& definitions,
                                            const ir::Op& op);

/// One instruction of a `wgmma` op, as a function of `(sums, left..., right, keeps_sums)`
struct WgmmaStep {
  std::size_t left_operands;
  std::string name;
  std::string definition;
};

WgmmaStep wgmma_step_of(const ir::Function& function, const ir::Op& op);

}  // namespace iron::emit
