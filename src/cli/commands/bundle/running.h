// The `iron` that is inside a bundle.
#pragma once

#include <optional>

#include "cli/options/options.h"
#include "support/files.h"

namespace iron::cli {

/// Return the folder of the bundle that this program is in, if it is in one
std::optional<Path> own_bundle();

/// Carry out a command with the bundle's runner, and return the exit status
int run_in_bundle(const Path& folder, const JobsOptions<requests::Test>& options,
                  Terminal& terminal);
int run_in_bundle(const Path& folder, const JobsOptions<requests::Bench>& options,
                  Terminal& terminal);
int run_in_bundle(const Path& folder, EverythingOptions options, Terminal& terminal);
int run_in_bundle(const Path& folder, RunnerOptions<requests::Run> options, Terminal& terminal);
int run_in_bundle(const Path& folder, RunnerOptions<requests::ListDevices> options,
                  Terminal& terminal);

}  // namespace iron::cli
