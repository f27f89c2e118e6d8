// Taking one bench through every point of its sweep.
#pragma once

#include "runner/job_run.h"

namespace iron::runner {

/// Send the records of each point, and then those of its crossovers
void run_bench_job(JobRun& run);

}  // namespace iron::runner
