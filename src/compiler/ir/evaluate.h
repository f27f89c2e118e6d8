#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "compiler/ir/ops.h"

namespace iron::ir {

using Bits = std::uint64_t;

/// Compute a pure op on the host, as every device would, without allocating
///
/// `operand` is the dtype of the last operand. There is no result for an op whose value depends on
/// the device, such as `exp`, or that is not a function of its operands alone.
std::optional<Bits> evaluate(Opcode code, DType operand, DType result,
                             const std::array<Bits, 3>& operands);

}  // namespace iron::ir
