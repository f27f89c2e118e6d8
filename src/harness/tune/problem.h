// Finding what there is to tune, by setting the benches up.
#pragma once

#include "harness/job/job_run.h"
#include "harness/setup/sweep.h"
#include "harness/tune/tuning_use.h"
#include "requests/request.h"

namespace iron::runner {

/// One bench, at one point of its sweep, that asks for a tuning
struct TuningPoint {
  const Job* job;
  Sweep sweep;
  events::Subject subject;
  detail::TuningData tuning;
};

/// The points that share a key, and so share a winner unless there is a crossover
struct TuningProblem {
  detail::TuningKey key;
  std::vector<TuningPoint> points;

  /// Set a point up with a candidate, or with its defaults
  detail::SetupData set_up(std::size_t point, const std::optional<tune::Candidate>& candidate,
                           const requests::ProjectSettings& project) const;

  TuningUse use(std::size_t point, const requests::ProjectSettings& project) const;
};

/// Set up each bench but the skipped ones. Nothing is compiled.
///
/// A setup that fails gets an `error` record. Throws for a bad tuning, or if there is none at all.
std::vector<TuningProblem> find_problems(const std::vector<Job>& jobs,
                                         const std::vector<std::size_t>& skipped,
                                         const requests::Tune& request,
                                         const std::shared_ptr<device::Backend>& backend);

}  // namespace iron::runner
