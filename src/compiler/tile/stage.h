#pragma once

#include "compiler/tile/machine.h"

namespace iron::passes::tiles {

/// Pass through shared memory each operand of a `dot` that its engine reads from there, and that is
/// not there yet. On Metal, operands that would not fit go through in slices of their depth.
ir::Function stage_operands(const ir::Function& function, const Machine& machine);

}  // namespace iron::passes::tiles
