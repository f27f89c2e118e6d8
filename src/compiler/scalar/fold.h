#pragma once

#include "compiler/ir/function.h"

namespace iron::passes {

/// Compute what is constant, apply the algebra that changes no result, and settle known branches
///
/// Needs `structurize` first.
ir::Function fold_constants(const ir::Function& function);

}  // namespace iron::passes
