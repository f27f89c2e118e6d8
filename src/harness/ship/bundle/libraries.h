#pragma once

#include <vector>

#include "support/files.h"

namespace iron::runner {

/// Return the shared libraries that this process has loaded, but for those that belong to a
/// machine: its C library and its GPU's driver
std::vector<Path> libraries_to_carry();

}  // namespace iron::runner
