#pragma once

#include "requests/request.h"

namespace iron::runner {

/// Compile every kernel that the jobs would launch, into the draft of a bundle
///
/// That takes in each case of a property test, each point of a sweep, each rival and the roofline.
void work(const requests::BundleWorker& request);

}  // namespace iron::runner
