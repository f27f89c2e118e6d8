#pragma once

#include "compiler/ir/function.h"

namespace iron::passes {

/// Give each thread the work of several neighbours, so that their accesses merge into wide ones
///
/// A kernel is left as it is unless its threads are independent, it has no loop, and it stores to
/// consecutive elements. Needs a schedule and `promote_variables`, and precedes `lower_positions`.
ir::Function coarsen_threads(const ir::Function& function);

}  // namespace iron::passes
