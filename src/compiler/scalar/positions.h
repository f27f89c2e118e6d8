#pragma once

#include "compiler/ir/function.h"

namespace iron::passes {

/// Compute every position from `thread_index`, `group_id` and `grid_size`
///
/// Groups are then launched as one row of threads, and a guard stops those that an exact grid
/// leaves out. Needs a schedule.
ir::Function lower_positions(const ir::Function& function);

}  // namespace iron::passes
