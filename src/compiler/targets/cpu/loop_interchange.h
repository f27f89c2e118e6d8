#pragma once

#include "compiler/ir/function.h"

namespace iron::passes {

/// Make the threads of a group take each round of a streaming loop together
///
/// A CPU would otherwise run the whole loop for a few threads at a time, striding through memory
/// once for each few. Needs `lower_positions` first.
ir::Function interchange_loops(const ir::Function& function);

}  // namespace iron::passes
