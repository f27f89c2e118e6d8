// Checking a bench's launches on `sim`, for a candidate that no test runs there.
#pragma once

#include "harness/job/job_run.h"

namespace iron::runner {

/// A large bench runs only its first and last few groups, of its true grid and buffers
///
/// So that a launch that was cut short cannot upset the next, each starts from what the earlier
/// ones leave on the device that is being tuned.
class BenchOnSim {
 public:
  /// Compile it, or throw if `sim` cannot
  BenchOnSim(detail::SetupData setup, const JobRun& on_device, const JobRun& on_sim);

  /// Return what `sim` found wrong, or "". Throws if it cannot tell.
  std::string run();

 private:
  struct Stage {
    std::unique_ptr<Workload> checked;
    std::unique_ptr<Workload> in_full = {};  // On the device, if a later stage needs its results.
  };

  std::string check(const Workload& workload);

  const JobRun* on_sim_;
  bool is_sampled_;
  std::vector<Stage> stages_;
  std::exception_ptr unfinished_;
};

}  // namespace iron::runner
