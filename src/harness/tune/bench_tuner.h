#pragma once

#include <chrono>

#include "harness/tune/candidate_runner.h"
#include "harness/tune/candidate_tests.h"
#include "harness/tune/trial_records.h"

namespace iron::runner {

/// The benches of one problem, as the application that `tune::find_winners` tunes
class BenchTuner : public tune::Application {
 public:
  /// With `one_at_a_time`, no two candidates compile at once, so that a crash there can be blamed
  BenchTuner(const requests::Tune& request, const TuningProblem& problem, const JobRun& run,
             CandidateTests& candidate_tests, CrashAttribution& attribution, bool one_at_a_time);

  void prepare(std::size_t which, std::span<const tune::Candidate> candidates) override;
  std::optional<tune::Rejection> validate(std::size_t which, std::uint64_t dataset,
                                          const tune::Candidate& candidate) override;
  std::optional<tune::Rejection> examine(std::size_t which,
                                         const tune::Candidate& candidate) override;
  std::vector<std::vector<double>> time(const tune::Timing& timing) override;
  double secondary(std::size_t which, const tune::Candidate& candidate) override;
  std::vector<tune::Trial> recall(std::size_t which) override;
  void report(std::size_t which, const tune::Trial& trial) override;

 private:
  struct Prepared {
    tune::Candidate candidate;
    Implementation* implementation = nullptr;
    std::string refusal = {};  // Why it could not be built.
  };

  bool is_default(std::size_t which, const tune::Candidate& candidate) const;
  const Implementation& implementation_of(const tune::Candidate& candidate) const;
  void open_runner(std::size_t which);
  void check_names(std::size_t which) const;
  void compile_candidates();
  void blame(const tune::Candidate& candidate);
  void relax();
  std::optional<tune::Rejection> run_once(const tune::Candidate& candidate, std::uint64_t dataset);
  double limit_beside(double default_seconds) const;

  const requests::Tune* request_;
  const TuningProblem* problem_;
  std::vector<JobRun> runs_;
  std::vector<TrialRecords> trial_records_;
  CandidateTests* candidate_tests_;
  CrashAttribution* attribution_;
  bool one_at_a_time_;

  std::size_t which_ = 0;  // The runner's.
  std::unique_ptr<CandidateRunner> runner_;
  std::map<std::string, Prepared> prepared_;
  std::optional<std::uint64_t> checked_dataset_;
  double check_seconds_ = 0;  // What the default takes, and so what makes another's time a hang.
  std::optional<double> test_seconds_;
  std::map<std::string, std::optional<tune::Rejection>> examined_;  // The defaults are under "".
};

}  // namespace iron::runner
