// Who is still in a contest, their times, and the conclusions.
#pragma once

#include <iron/measure/loop.h>

#include <span>

namespace iron::measure {

/// Keeps a contest's score, and emits its validations and results
class Scoreboard {
 public:
  Scoreboard(const Contest& contest, const ObservationSink& sink);

  /// Return the contenders that are neither wrong nor unsupported
  std::vector<std::size_t> field() const;

  bool is_in(std::size_t contender) const;

  /// Emit the judgements of one execution, and put the contender out if they say so
  void judge(std::size_t contender, std::uint64_t dataset,
             std::vector<events::Validation> judgements);

  /// Add a valid confirmatory time. Every contender in the field gets one for each block.
  void add_time(std::size_t contender, double time_us);

  std::span<const double> last_times(std::size_t contender, std::size_t count) const;

  /// Note that sampling ended early
  void give_up(const std::string& reason);

  Standings conclude();

 private:
  events::Comparison compare(const Standing& baseline, const Standing& candidate) const;

  const Contest* contest_;
  const ObservationSink* sink_;
  std::vector<Standing> standings_;
  events::Corpus corpus_;
  std::string cut_short_;
};

}  // namespace iron::measure
