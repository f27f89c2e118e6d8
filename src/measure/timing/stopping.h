// When a confirmatory phase has enough blocks.
#pragma once

#include <iron/measure/protocol.h>
#include <iron/units.h>

#include <span>
#include <vector>

namespace iron::measure {

/// The rule for one repetition of one dataset, which gets an equal share of the design's limits
///
/// It looks at how wide an interval is, and never at its verdict. Stopping at the first verdict
/// would give noise a new chance to pass for a result at every look.
class StoppingRule {
 public:
  StoppingRule(const Protocol& protocol, std::size_t contenders, Microseconds warmup_start,
               Microseconds phase_start);

  /// Whether the phase has had the least that the design asks for
  bool has_minimum(std::uint64_t blocks, Microseconds now) const;

  /// Whether it may add no more blocks for the sake of precision
  bool is_exhausted(std::uint64_t blocks, Microseconds now) const;

  /// Whether more pairs would add nothing of use
  bool is_precise(std::span<const double> baseline, std::span<const double> candidate) const;

 private:
  double rounds_;
  double threshold_;
  double confidence_;
  std::uint64_t least_blocks_;
  std::uint64_t most_blocks_;
  Microseconds earliest_;
  Microseconds deadline_;
};

}  // namespace iron::measure
