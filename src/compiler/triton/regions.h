#pragma once

#include "compiler/triton/importer.h"

namespace iron::triton {

/// Import a region of `owner`, and return what it returns or yields
///
/// Its blocks may branch to each other, as an early return does, but not in a cycle.
std::vector<Value> import_region(Importer& in, const Operation& owner, const Region& region,
                                 const std::vector<Value>& arguments);

}  // namespace iron::triton
