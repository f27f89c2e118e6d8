// Refusing a launch before it starts. Each function throws an `Error`, and allocates only to do so.
#pragma once

#include <iron/device.h>

#include <span>

#include "abi/launch_plan.h"
#include "compiler/scalar/launch_checks.h"

namespace iron::device {

/// Check the group size, and each argument's kind, dtype, alignment and overlap with the others
void check_arguments(const abi::LaunchPlan& plan, const Grid& grid,
                     std::span<const Argument> arguments);

/// Evaluate a kernel's checks for the first and the last thread of the grid
///
/// What fails for either would certainly happen, so no correct launch is refused. They are also
/// where a grid that does not fit its buffers goes wrong.
void run_launch_checks(const passes::LaunchChecks& checks, const Grid& grid,
                       std::span<const Argument> arguments);

}  // namespace iron::device
