// Measuring one bench at one size.
#pragma once

#include <iron/measure/loop.h>

#include <vector>

#include "harness/bench/workspace.h"
#include "measure/records/records.h"
#include "requests/parts.h"

namespace iron::runner {

struct BenchResult {
  events::Bench bench;
  std::vector<events::Comparison> comparisons;
  std::vector<events::Counterexample> failures;  ///< One for each implementation that was wrong
};

/// Return an implementation as the timing loop sees it
measure::Contender contender_for(const Implementation& implementation, const Workspace& workspace,
                                 const events::Subject& subject);

/// Run a contest, with a CPU's threads kept to their cores, and out of each other's turns
measure::Standings run_pinned(measure::Contest contest, const Implementations& implementations,
                              const measure::ObservationSink& sink);

/// Check and time compiled implementations. The measurement's own records go to `sink`.
BenchResult run_bench(Implementations& implementations, const events::Subject& subject,
                      const requests::TimingOptions& timing, std::uint64_t seed,
                      const measure::ObservationSink& sink);

}  // namespace iron::runner
