// Calling a project's setups to learn how they launch its kernels, in a worker that any may end.
#pragma once

#include <set>

#include "harness/setup/registry.h"
#include "harness/setup/sweep.h"
#include "harness/setup/tuning_context.h"
#include "harness/tune/tuning_use.h"
#include "requests/request.h"

namespace iron::runner {

/// Every setup is for `current_device()`
///
/// As one starts, and each time that it asks for a tuning, it passes a checkpoint that the worker
/// reports. If it then ends that worker, in the next it throws at the checkpoint instead.
class SetupSurvey {
 public:
  /// A test, or a bench at one point of its sweep, as it is with the project's winners
  struct Point {
    Sweep sweep;
    std::vector<TuningScope::Asked> asked = {};
    std::set<std::string> launched = {};  ///< Entry names
    std::string failure = {};
  };

  explicit SetupSurvey(const requests::WinnerWorker& request) : request_(&request) {}

  const std::vector<Point>& points_of(const Job& job);

  /// Return the job's uses of those tunings whose keys match
  std::vector<TuningUse> uses_in(const Job& job,
                                 const std::function<bool(const detail::TuningKey&)>& matches);

  /// Return a sentence about the job's first point that fails, or ""
  std::string failure_of(const Job& job);

 private:
  detail::SetupData set_up(const Job& job, Sweep& sweep, TuningScope& scope,
                           const std::string& candidate) const;

  const requests::WinnerWorker* request_;
  std::map<std::tuple<std::string, const KernelTest*, const KernelBench*, DType>,
           std::vector<Point>>
      points_;
};

/// Whether a job's dtype is one at which it could be expected to launch a kernel
bool may_launch(const Job& job, const Kernel& kernel);

/// Return what a worker's end after this `progress` adds to the next one's `fatal_checkpoints`
///
/// A hang is not waited for again at the other dtypes.
std::string checkpoint_of(const events::Progress& progress, bool has_hung);

}  // namespace iron::runner
