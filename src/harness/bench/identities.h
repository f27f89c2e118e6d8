// Results are pooled and compared by name, dtype and shape, so no two jobs may share all three.
#pragma once

#include <functional>
#include <vector>

#include "harness/job/job_run.h"

namespace iron::runner {

/// Throw an `Error` that names both lines if two jobs would give results with one identity
///
/// Only jobs that share a name and a dtype are set up, each after a call of `start` for its place.
void check_identities(const std::vector<Job>& jobs, const requests::JobOptions& options,
                      const std::vector<std::string>& axes, const device::Backend& backend,
                      const std::function<void(std::size_t)>& start);

}  // namespace iron::runner
