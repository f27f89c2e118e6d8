#pragma once

#include "compiler/ir/function.h"

namespace iron::passes {

/// Turn variables, and local arrays whose indices are all constants, into values
///
/// Needs `structurize` first.
ir::Function promote_variables(const ir::Function& function);

}  // namespace iron::passes
