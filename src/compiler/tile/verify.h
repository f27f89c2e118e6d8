#pragma once

#include "compiler/ir/function.h"

namespace iron::passes::tiles {

/// Throw an `Error` unless the group suits tiles, and all of its threads reach each op on them with
/// the same operands. Returns the function as it is. Runs after `ssa`.
ir::Function verify_tiles(const ir::Function& function);

}  // namespace iron::passes::tiles
