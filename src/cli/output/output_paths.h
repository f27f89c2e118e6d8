#pragma once

#include "cli/options/options.h"

namespace iron::cli {

/// Throw an `Error` if an output on the command line would replace another kind of file, one of the
/// command's inputs, or another of its outputs
void check_outputs(const Options& options);

}  // namespace iron::cli
