// The processes that run the author's tests and benches, and that a crash or a hang costs.
#pragma once

#include "requests/request.h"

namespace iron::runner {

/// Run the jobs, sending records to the supervisor. The process ends if its GPU faults.
void work(const requests::TestWorker& request);
void work(const requests::BenchWorker& request);

}  // namespace iron::runner
