// Taking one bench through every point of its sweep.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runner/job_run.h"

namespace iron::runner {

/// Send the records of each point, and then those of its crossovers
///
/// With `alone_from`, it resumes at that point of its sweep, and without the other checkout.
void run_bench_job(JobRun& run, std::optional<std::size_t> alone_from);

/// Return the names of a bench's implementations, starting with its own
std::vector<std::string> implementations_of(const detail::SetupData& setup);

}  // namespace iron::runner
