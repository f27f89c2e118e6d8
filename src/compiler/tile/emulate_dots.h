#pragma once

#include "compiler/tile/machine.h"

namespace iron::passes::tiles {

/// Whether an op is a `dot` of fp8 or of 8-bit integers
bool multiplies_bytes(const ir::Function& function, const ir::Op& op);

/// Do each such `dot` that the machine has no instruction for in f16, or on a CPU in bf16, which
/// hold its operands exactly. Runs after all that may transpose one, and leaves dead code.
ir::Function emulate_dots(const ir::Function& function, const Machine& machine);

}  // namespace iron::passes::tiles
