#pragma once

#include <iron/units.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <vector>

namespace iron::measure {

/// Warming up and sampling each go on until both their count and their duration are reached
struct TimingPolicy {
  std::uint64_t warmups = 5;
  std::uint64_t samples = 20;
  std::chrono::milliseconds warmup_duration{50};  ///< Clocks take time to ramp, whatever the count
  std::chrono::milliseconds sampling_duration{200};

  /// Repeat short work within a sample until it takes about this long. Zero times each run alone.
  Microseconds batch{1000};
};

/// Runs the work this many times, and returns how long that took
using TimedRuns = std::function<Microseconds(std::uint64_t runs)>;

/// Warm up, and return the time of one run in each sample, in microseconds
std::vector<double> sample_times(const TimingPolicy& policy, const TimedRuns& time_runs);

}  // namespace iron::measure
