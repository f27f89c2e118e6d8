// What a runner does for `iron build --bundle` and `iron run --bundle`.
#pragma once

#include "requests/request.h"

namespace iron::runner {

/// Put the targets and every compiled kernel in the draft, and return the exit status
///
/// It sends an `artifact` of the kind "library" for each library that must go with the runner.
int draft_bundle(const requests::BundleProject& request);
int draft_bundle(const requests::BundleKernel& request);

}  // namespace iron::runner
