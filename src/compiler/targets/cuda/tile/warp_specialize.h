#pragma once

#include "compiler/specialize/assumptions.h"
#include "compiler/tile/machine.h"

namespace iron::passes::tiles {

/// On Hopper, give the group a producer: four more warps that run the kernel's control flow ahead
/// of it, and fetch the operands of its `dot`s and whatever its loops load
///
/// Leaves alone a kernel with nothing to fetch, or no room for it. Runs after `schedule-tiles`.
ir::Function specialize_warps(const ir::Function& input, const Machine& machine, Assumer* assumer);

/// Add what a `release_slot` with these first three operands stands for
void release_slot(ir::Builder& builder, std::span<const ir::ValueId> operands);

}  // namespace iron::passes::tiles
