// What `iron tune` says of candidates and winners.
#pragma once

#include <map>
#include <string>

#include "cli/terminal.h"
#include "measure/records/records.h"

namespace iron::cli {

/// Return "rows=128 depth=64"
std::string config_text(const Constants& config);

/// Return a candidate's outcome, time and values, in a row
std::string candidate_row(const events::Candidate& candidate, const Terminal& terminal);

/// Counts the candidates of each bench as they arrive
class TuningTally {
 public:
  /// Return whether it is news to someone who sees no other: the best so far, or a failure
  bool add(const events::Candidate& candidate);

  /// Return "12 tried, best 1.31x", or "" before the first
  std::string progress(const events::Subject& subject) const;

  /// Return the lines that follow a winner's label, and forget its candidates
  std::string conclude(const events::Tuned& tuned, const Terminal& terminal);

 private:
  struct Counts {
    std::map<std::string, tune::Outcome> outcomes;
    std::uint64_t cached = 0;
    double best = 0;
  };

  static std::string key_of(const events::Subject& subject);

  std::map<std::string, Counts> benches_;
};

}  // namespace iron::cli
