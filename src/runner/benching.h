// Running one bench.
#pragma once

#include <iron/registry.h>

#include "events/records.h"
#include "events/request.h"
#include "runner/workload.h"

namespace iron::runner {

/// Return what a bench asks for, with its bytes and iterations settled
detail::SetupData bench_setup(const KernelBench& bench, DType dtype,
                              const events::Request& request);

/// Time a compiled bench, and compare it with its reference if it has one
events::Bench run_bench(Workload& workload, const events::Subject& subject);

}  // namespace iron::runner
