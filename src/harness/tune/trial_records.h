#pragma once

#include "harness/tune/crash_attribution.h"
#include "harness/tune/problem.h"
#include "harness/tune/store.h"

namespace iron::runner {

/// Turns one point's trials into records and back, and knows which stored ones still hold
class TrialRecords {
 public:
  TrialRecords(const requests::Tune& request, const TuningProblem& problem, std::size_t point,
               const JobRun& run, CrashAttribution& attribution);

  /// Return a candidate as it is to be stored if the worker ends while running it
  ///
  /// The first call sets it up and traces it, under suspicion.
  Suspect suspect(const tune::Candidate& candidate);

  /// Store a trial, and then send it. `tests` is their fingerprint, if they rejected it.
  void report(const tune::Trial& trial, const std::string& tests);

  /// Send, as cached, the stored trials of what would be run today, and return them
  std::vector<tune::Trial> recall(const std::string& tests);

 private:
  events::Candidate record_of(const tune::Candidate& candidate, std::string identity) const;
  std::string identity_of(const tune::Candidate& candidate);
  bool still_holds(const events::Candidate& record, const std::string& tests);

  const TuningProblem* problem_;
  std::size_t point_;
  JobRun run_;
  CrashAttribution* attribution_;
  std::string baseline_;
  CandidateStore store_;
  std::map<std::string, std::string> identities_;
};

}  // namespace iron::runner
