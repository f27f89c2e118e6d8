#pragma once

#include "compiler/ir/function.h"

namespace iron::passes {

/// Whether `mask_selected_loads` could change the function
bool may_select_loads(const ir::Function& function);

/// Give `select` the meaning of `?:`: a load whose value goes only to one arm is masked by the
/// condition, so `select(i < n, load(x[i]), 0)` stays inside `x`
///
/// Needs `promote_variables` and `remove_dead_code` first, and no pass that merges loads.
ir::Function mask_selected_loads(const ir::Function& function);

}  // namespace iron::passes
