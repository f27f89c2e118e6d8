#pragma once

#include "compiler/ir/function.h"

namespace iron::passes {

/// Turn break, continue and return into branches and flag variables. Runs first, on traced IR.
ir::Function structurize(const ir::Function& function);

}  // namespace iron::passes
