#pragma once

#include "compiler/ir/function.h"

namespace iron::passes {

/// Remove ops, results and carried values that no effect depends on
///
/// Needs `structurize` first. A `loop` stays, since it might never end.
ir::Function remove_dead_code(const ir::Function& function);

}  // namespace iron::passes
