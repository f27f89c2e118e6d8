// The `iron` that is inside a bundle.
#pragma once

#include <optional>

#include "cli/options/options.h"
#include "support/files.h"

namespace iron::cli {

/// Return the folder of the bundle that this program is in, if it is in one
std::optional<Path> own_bundle();

/// Carry out a command that needs a runner, and return the exit status
int run_in_bundle(const Path& folder, Options options, Terminal& terminal);

}  // namespace iron::cli
