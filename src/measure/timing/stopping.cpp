#include "measure/timing/stopping.h"

#include <algorithm>
#include <cmath>

namespace iron::measure {
namespace {

std::uint64_t share_of(std::uint64_t blocks, double rounds) {
  return static_cast<std::uint64_t>(std::ceil(static_cast<double>(blocks) / rounds));
}

}  // namespace

StoppingRule::StoppingRule(const Protocol& protocol, std::size_t contenders,
                           Microseconds warmup_start, Microseconds phase_start)
    : rounds_(static_cast<double>(protocol.design.datasets * protocol.design.repetitions)),
      threshold_(protocol.threshold / 100),
      confidence_(protocol.confidence),
      least_blocks_(protocol.design.confirmatory_blocks),
      most_blocks_(share_of(protocol.design.max_blocks, rounds_)),
      earliest_{phase_start.value + 1e3 * protocol.design.min_time_ms / rounds_},
      deadline_{warmup_start.value +
                1e3 * protocol.design.budget_ms * (static_cast<double>(contenders) - 1) / rounds_} {
  if (contenders > 1)
    least_blocks_ = std::max(least_blocks_, share_of(stats::least_samples(confidence_), rounds_));
}

bool StoppingRule::has_minimum(std::uint64_t blocks, Microseconds now) const {
  return blocks >= least_blocks_ && (now.value >= earliest_.value || blocks >= most_blocks_);
}

bool StoppingRule::is_exhausted(std::uint64_t blocks, Microseconds now) const {
  return blocks >= most_blocks_ || now.value >= deadline_.value;
}

bool StoppingRule::is_precise(std::span<const double> baseline,
                              std::span<const double> candidate) const {
  const stats::PairedComparison rough =
      stats::compare_paired(baseline, candidate, 0, {.resamples = 400, .confidence = confidence_});
  // A large effect is beyond doubt long before it is known to within the threshold.
  const double wanted = std::max(threshold_, std::abs(rough.effect) / 10);
  return rough.effect_interval.high - rough.effect_interval.low <= wanted * std::sqrt(rounds_);
}

}  // namespace iron::measure
