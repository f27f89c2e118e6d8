#pragma once

#include "compiler/ir/function.h"

namespace iron::triton {

/// Return the threads to run each program on. No result depends on `num_warps`, so it is raised
/// where the tiles would not fit in registers, or would leave tensor cores idle, and lowered where
/// threads would have no element.
unsigned choose_group_size(const ir::Function& function, unsigned warps);

}  // namespace iron::triton
