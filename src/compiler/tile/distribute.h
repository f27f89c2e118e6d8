#pragma once

#include "compiler/tile/machine.h"

namespace iron::passes::tiles {

/// Share each tile out among the threads, leaving only ops on plain values. Runs after `stage`.
///
/// Throws an `Error` for a tile that is too large for the threads' registers.
ir::Function distribute(const ir::Function& function, const Machine& machine);

}  // namespace iron::passes::tiles
