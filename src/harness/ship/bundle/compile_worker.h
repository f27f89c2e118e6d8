#pragma once

#include "harness/process/worker.h"

namespace iron::harness {

/// Do as `work` does, as far as compiling every kernel that the jobs would launch
///
/// That takes in each case of a property test, each point of a sweep, each rival and the roofline.
void compile_for_bundle(const events::Request& request, const Assignment& assignment);

}  // namespace iron::harness
