#pragma once

#include <iron/tune/tuner.h>

#include "harness/job/job_run.h"
#include "harness/setup/draws.h"
#include "harness/tune/bench_on_sim.h"
#include "harness/tune/problem.h"

namespace iron::runner {

/// The tunings that each test has been seen to ask for, since setting one up can be slow
using TestIndex = std::map<std::pair<const KernelTest*, DType>, std::vector<detail::TuningKey>>;

/// Holds candidates to the project's tests, whose oracles are independent of the default, and to
/// the checks of `sim`
class CandidateTests {
 public:
  /// Set up each test of the bench's dtype but the skipped ones, to find those that ask for the key
  CandidateTests(const TuningProblem& problem, const JobRun& run,
                 const std::vector<std::size_t>& skipped, TestIndex& index);

  bool has_tests() const { return !cases_.empty(); }

  /// Return a token that changes with any of those tests
  const std::string& fingerprint() const { return fingerprint_; }

  /// Run them with a candidate, or with the defaults. `start_running` is called once all compile.
  std::optional<tune::Rejection> examine(const std::optional<tune::Candidate>& candidate,
                                         const std::function<void()>& start_running);

  /// Return why `sim` could not check one that was examined, or ""
  std::string why_unchecked(const std::optional<tune::Candidate>& candidate) const;

 private:
  struct TestCase {
    Job job;
    std::uint64_t number;
  };

  struct Trial {
    std::string name;
    const JobRun* run;
    std::unique_ptr<Workload> workload;
  };

  void read(const Job& job, TestIndex& index);
  void open_sim();
  Draws draws_of(const TestCase& one) const;
  std::vector<Trial> trials_on_sim(const std::optional<tune::Candidate>& candidate) const;
  std::size_t smallest_point_for(const std::optional<tune::Candidate>& candidate) const;
  std::unique_ptr<BenchOnSim> bench_on_sim(const JobRun& on_sim,
                                           const std::optional<tune::Candidate>& candidate,
                                           std::string& name) const;

  const TuningProblem* problem_;
  JobRun run_;
  std::optional<JobRun> on_sim_;
  std::multimap<std::size_t, std::size_t> points_by_bytes_;
  std::map<std::string, std::string> unchecked_;  // The reason for each candidate's id.
  std::vector<TestCase> cases_;
  std::string fingerprint_;
};

}  // namespace iron::runner
