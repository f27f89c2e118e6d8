#pragma once

#include "compiler/ir/function.h"

namespace iron::passes::tiles {

/// Let a `dot` add into the tile that its result is added to, and cancel pairs of transpositions.
/// Runs after `ssa` and `dce`.
ir::Function simplify_algebra(const ir::Function& function);

}  // namespace iron::passes::tiles
