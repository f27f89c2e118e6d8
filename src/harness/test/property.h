#pragma once

#include "harness/job/job_run.h"

namespace iron::runner {

/// Run a test that draws its inputs on this many cases, or on the one of `--case`
///
/// The first that fails is shrunk, and sent as a `counterexample` before the `test` record.
void run_property(JobRun& run, std::uint64_t cases, const std::string& only_case);

}  // namespace iron::runner
