#pragma once

#include "compiler/ir/function.h"

namespace iron::passes::cpu_tiles {

/// Turn tiles into arrays, vector loops, and calls to the prelude's products and reductions
///
/// Needs `pack_dot_operands`, `isolate_tiles` and `loop-fission` first. Throws an `Error` if the
/// arrays are too large.
ir::Function lower_to_loops(const ir::Function& function);

}  // namespace iron::passes::cpu_tiles
