#pragma once

#include "compiler/ir/function.h"

namespace iron::passes {

/// Put the work between barriers and collectives into `each_thread` blocks
///
/// What remains outside them runs once for the group, and the barriers go. Needs
/// `predicate_divergent_synchronization` first, and only `lower_to_loops`, `unswitch_guards` and
/// `remove_dead_code` may follow.
ir::Function fission_at_barriers(const ir::Function& function);

}  // namespace iron::passes
