#pragma once

#include "compiler/ir/function.h"

namespace iron::passes {

/// Move pure ops out of the loops that they do not depend on
ir::Function hoist_loop_invariants(const ir::Function& function);

}  // namespace iron::passes
