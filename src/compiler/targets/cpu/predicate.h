#pragma once

#include "compiler/ir/function.h"

namespace iron::passes {

/// Leave barriers and collectives only where the whole group takes the same path
///
/// A divergent branch or loop around one becomes a flag for each thread, which guards the effects
/// inside. Needs `lower_positions` first.
ir::Function predicate_divergent_synchronization(const ir::Function& function);

}  // namespace iron::passes
