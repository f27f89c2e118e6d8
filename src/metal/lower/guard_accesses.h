#pragma once

#include "metal/lower/kernel.h"

namespace iron::metal {

/// The number of each variable's region
using RegionNumbers = std::vector<std::pair<llvm::Value*, std::size_t>>;

/// In unchecked code, end the launch before an access outside a parameter or a threadgroup variable
///
/// An access is left alone if its pointer was read from memory or made from an integer.
void guard_accesses(Kernel& kernel, const RegionNumbers& variables);

}  // namespace iron::metal
