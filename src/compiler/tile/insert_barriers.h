#pragma once

#include "compiler/ir/function.h"

namespace iron::passes::tiles {

/// Put barriers round each tile access that could race with another of the group's
ir::Function insert_barriers(const ir::Function& function);

/// Return, for each value, whether it is an array whose tile accesses need those barriers
std::vector<bool> find_contended_arrays(const ir::Function& function);

}  // namespace iron::passes::tiles
