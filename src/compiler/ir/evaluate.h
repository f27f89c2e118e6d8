#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "compiler/ir/function.h"

namespace iron::ir {

using Bits = std::uint64_t;

/// Compute a pure op on the host, as every device would, without allocating
///
/// `operand` is the dtype of the last operand. There is no result for an op whose value depends on
/// the device, such as `exp`, or that is not a function of its operands alone.
std::optional<Bits> evaluate(Opcode code, DType operand, DType result,
                             const std::array<Bits, 3>& operands);

/// Compute each value of a function that has only such ops and positions. `values` starts with its
/// parameters, and `position(op)` gives the others that have no operands.
template <class Position>
void evaluate_body(const Function& function, std::span<Bits> values, const Position& position) {
  for (std::size_t id = function.parameters.size(); id < function.values.size(); ++id)
    values[id] = function.values[id].bits;
  for (const Op& op : function.body.ops) {
    std::array<Bits, 3> operands{};
    for (std::size_t i = 0; i < op.operands.size(); ++i) operands[i] = values[op.operands[i]];
    values[op.result()] = op.operands.empty()
                              ? position(op)
                              : evaluate(op.code, function.dtype(op.operands.back()),
                                         function.dtype(op.result()), operands)
                                    .value_or(0);
  }
}

}  // namespace iron::ir
