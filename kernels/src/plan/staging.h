// Packed copies, for the tensors that an operation's kernels cannot take as they are stored.
#pragma once

#include "plan/plan.h"

namespace iron::kernels {

/// Return the plan with such inputs gathered into scratch first, and such outputs scattered last
///
/// Throws an `Error` for an overlap that the plan does not allow.
Plan with_staging(const Plan& plan, const DeviceInfo& device);

}  // namespace iron::kernels
