// Running a test with candidates other than the one that it would choose for itself.
#pragma once

#include <set>

#include "harness/job/job_run.h"
#include "harness/job/verdict.h"
#include "harness/setup/draws.h"
#include "harness/setup/tuning_context.h"

namespace iron::runner {

/// Return a test's setup with a candidate, or nothing if it is no candidate there
///
/// The values on offer may depend on the device. So a candidate that `current_device()` lacks is
/// tried as the device that it is for, unless the test is then larger.
std::optional<detail::SetupData> set_up_with(const TuningScope::Trying& trying,
                                             const DeviceInfo& candidates_device, const Job& job,
                                             const Draws& draws,
                                             const requests::MetalOptions& metal);

/// Return the winners that a test on a device is also run with, given what it chose
///
/// They are those for its other shapes, any that `iron build` would take, and on `sim`, all.
std::vector<const detail::StoredWinner*> other_winners(const std::vector<TuningScope::Asked>& asked,
                                                       const DeviceInfo& device);

/// Return a test's setup with one of those, as `set_up_with` does
std::optional<detail::SetupData> set_up_with(const detail::StoredWinner& winner, const JobRun& run,
                                             const Draws& draws);

/// Runs the cases of one test with its other winners
class WinnerTests {
 public:
  explicit WinnerTests(const JobRun& run) : run_(&run) {}

  /// Return the verdict of the first that fails. `draws` is the case, before anything was drawn.
  std::optional<Verdict> first_failure(const std::vector<TuningScope::Asked>& asked,
                                       const Draws& draws);

 private:
  std::optional<Verdict> run_with(const detail::StoredWinner& winner, const Draws& draws);

  const JobRun* run_;
  std::set<const detail::StoredWinner*> announced_;
  std::set<const detail::StoredWinner*> unchecked_;
};

}  // namespace iron::runner
