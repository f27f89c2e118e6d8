#pragma once

#include "compiler/tile/machine.h"

namespace iron::passes::tiles {

/// On Hopper, give the group a producer: four more warps that run the kernel's control flow ahead
/// of it, and have TMA fetch the operands of its `dot`s. Groups become persistent, so
/// that the next one's tiles arrive while this one's results leave.
///
/// Leaves alone a kernel with nothing to fetch, or no room for it. Runs after `insert-barriers`.
ir::Function specialize_warps(const ir::Function& function, const Machine& machine);

}  // namespace iron::passes::tiles
