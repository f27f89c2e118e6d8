#pragma once

#include "compiler/tile/machine.h"

namespace iron::passes::tiles {

/// Return the shared memory that a distributed function will take, with its group reductions' own
std::size_t final_shared_bytes(const ir::Function& function);

/// Throw an `Error`, at the line that takes the most, if shared arrays take more than the GPU has.
/// Returns the function as it is.
ir::Function check_shared_memory(const ir::Function& function, const Machine& machine);

}  // namespace iron::passes::tiles
