#pragma once

#include "compiler/specialize/assumptions.h"
#include "compiler/tile/machine.h"

namespace iron::passes::tiles {

/// On CUDA, have a loop copy the tiles that it loads to shared memory some rounds early, with
/// `cp.async`, into rings of two to four slots
///
/// Adds no ring to a kernel that has a producer. A remark says why each load that is left in a loop
/// has none. Runs after `warp-specialize`.
ir::Function pipeline_loads(const ir::Function& function, const Machine& machine, Assumer* assumer);

}  // namespace iron::passes::tiles
