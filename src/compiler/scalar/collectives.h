#pragma once

#include "compiler/ir/function.h"
#include "compiler/scalar/target.h"

namespace iron::passes {

/// Build `group_sum` and its kin from SIMD-group reductions, shared memory and barriers
///
/// The result is the pairwise tree over all threads. Needs `widen_narrow_types` first.
ir::Function lower_group_reductions(const ir::Function& function, Target target);

}  // namespace iron::passes
