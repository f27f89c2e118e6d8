#pragma once

#include "compiler/tile/machine.h"

namespace iron::passes::tiles {

/// On CUDA, have a loop copy the operands of its `dot`s to shared memory some rounds early, with
/// `cp.async`, into rings of two to four slots
///
/// Leaves alone a kernel that has a producer, or no room for two slots. Runs after
/// `warp-specialize`.
ir::Function pipeline_loads(const ir::Function& function, const Machine& machine);

}  // namespace iron::passes::tiles
