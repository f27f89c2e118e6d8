// What the tunings of one kernel give it, and the kernels that are launched with it.
#pragma once

#include "harness/ship/setup_survey.h"

namespace iron::runner {

struct TunedLaunches {
  std::vector<detail::KernelLaunch> launches = {};  ///< The tuned kernel's is first, if any
  Constants setup_values = {};
  std::string tuned_for = {};  ///< Empty for the defaults
  std::vector<std::string> warnings = {};
};

/// Return them for a kernel's winner on hardware like `current_device()`, or else for its defaults
///
/// `tuned` has no variant. Of several winners or defaults, this takes the one that best agrees with
/// `given`, and then the one for the largest shape.
TunedLaunches tuned_launches(const detail::TuningKey& tuned, const Constants& given,
                             SetupSurvey& survey);

/// Return the instance of a DSL kernel that a key names, if there is one
std::optional<Kernel> kernel_of(const detail::TuningKey& key);

}  // namespace iron::runner
