// Taking one bench through every point of its sweep.
#pragma once

#include <string>
#include <vector>

#include "harness/job/job_run.h"
#include "harness/setup/sweep.h"
#include "requests/request.h"

namespace iron::runner {

/// Send the records of each point, and then those of its crossovers
void run_bench_job(JobRun& run, const requests::Bench& request);

/// Return what a bench asks for at a point of its sweep, with the manifest's defaults
detail::SetupData bench_setup(const Job& job, Sweep& sweep,
                              const requests::ProjectSettings& project);

/// Return the `shape` of that point's records
std::string shape_at(const detail::SetupData& setup, const Sweep& sweep);

/// Return the names of a bench's implementations, starting with its own
std::vector<std::string> implementations_of(const detail::SetupData& setup);

}  // namespace iron::runner
