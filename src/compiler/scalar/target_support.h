#pragma once

#include "compiler/ir/function.h"
#include "compiler/scalar/target.h"

namespace iron::passes {

/// Throw an `Error` at the first line that has what a target lacks: f64 in MSL, or PTX off CUDA
void require_support(const ir::Function& function, Target target);

}  // namespace iron::passes
