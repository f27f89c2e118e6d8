// Measuring one bench at one size.
#pragma once

#include <iron/measure/sink.h>

#include <vector>

#include "events/records.h"
#include "events/request.h"
#include "runner/lineup.h"

namespace iron::runner {

struct BenchResult {
  events::Bench bench;
  std::vector<events::Comparison> comparisons;
  std::vector<events::Counterexample> failures;  ///< One for each implementation that was wrong
};

/// Check and time a compiled lineup. The measurement's own records go to `sink`.
BenchResult run_bench(Lineup& lineup, const events::Subject& subject,
                      const events::Request& request, const measure::ObservationSink& sink);

}  // namespace iron::runner
