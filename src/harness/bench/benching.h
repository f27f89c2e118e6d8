// Measuring one bench at one size.
#pragma once

#include <iron/measure/loop.h>

#include <vector>

#include "harness/bench/workspace.h"
#include "measure/records/records.h"
#include "measure/records/request.h"

namespace iron::runner {

struct BenchResult {
  events::Bench bench;
  std::vector<events::Comparison> comparisons;
  std::vector<events::Counterexample> failures;  ///< One for each implementation that was wrong
};

/// Return an entrant as the timing loop sees it
measure::Contender contender_for(const Entrant& entrant, const Workspace& workspace,
                                 const events::Subject& subject);

/// Run a contest, with a CPU's threads kept to their cores, and out of each other's turns
measure::Standings run_pinned(measure::Contest contest, const Lineup& lineup,
                              const measure::ObservationSink& sink);

/// Check and time a compiled lineup. The measurement's own records go to `sink`.
BenchResult run_bench(Lineup& lineup, const events::Subject& subject,
                      const events::Request& request, const measure::ObservationSink& sink);

}  // namespace iron::runner
