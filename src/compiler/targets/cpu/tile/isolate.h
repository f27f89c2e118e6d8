#pragma once

#include "compiler/ir/function.h"

namespace iron::passes::cpu_tiles {

/// Let `loop-fission` leave every op on tiles outside its loops over threads
///
/// Threads meet at a barrier before each tile access, and in each branch or loop that holds tiles.
/// A value that these need, and that each thread finds for itself, becomes one for the group. Runs
/// just before `predicate`.
ir::Function isolate_tiles(const ir::Function& function);

}  // namespace iron::passes::cpu_tiles
