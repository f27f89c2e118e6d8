// What specialised code assumes of a launch, as C over the helpers of prelude/launcher_ranges.h.
#pragma once

#include <string>

#include "compiler/specialize/assumptions.h"

namespace iron::runner::launcher {

/// Return the function `iron_check_assumptions`, which does as `Assumptions::hold_for` does, or ""
/// if nothing is assumed
std::string assumptions_function(const passes::Assumptions& assumptions);

/// Return each assumption as a formula for people to read
std::vector<std::string> describe_assumptions(const passes::Assumptions& assumptions);

}  // namespace iron::runner::launcher
