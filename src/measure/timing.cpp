#include "measure/timing.h"

#include <algorithm>

namespace iron::measure {
namespace {

using Clock = std::chrono::steady_clock;

constexpr double max_runs_per_sample = 100'000;

}  // namespace

std::vector<double> sample_times(const TimingPolicy& policy, const TimedRuns& time_runs) {
  double fastest = time_runs(1).value;
  const auto warm = Clock::now() + policy.warmup_duration;
  for (std::uint64_t done = 1; done < policy.warmups || Clock::now() < warm; ++done) {
    fastest = std::min(fastest, time_runs(1).value);
  }

  const double wanted = policy.batch.value / std::max(fastest, 1e-3);
  const auto runs = static_cast<std::uint64_t>(std::clamp(wanted, 1.0, max_runs_per_sample));
  std::vector<double> samples;
  const auto enough = Clock::now() + policy.sampling_duration;
  while (samples.empty() || samples.size() < policy.samples || Clock::now() < enough) {
    samples.push_back(time_runs(runs).value / static_cast<double>(runs));
  }
  return samples;
}

}  // namespace iron::measure
