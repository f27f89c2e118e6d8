// What a test or a bench makes of a tuning's values.
#pragma once

#include <functional>

#include "harness/setup/setup_data.h"
#include "runtime/tuning/winners.h"

namespace iron::runner {

/// A setup that asks for a tuning. Each function takes a candidate, or none for the defaults.
struct TuningUse {
  using Values = std::optional<tune::Candidate>;

  detail::TuningData tuning;
  std::function<detail::SetupData(const Values&)> set_up;
  bool has_failed = false;  ///< Whether it threw after asking, even with the defaults

  /// Whether `set_up` takes any values, which shows what follows a parameter that has only one
  bool takes_any_values = false;

  /// Return the launch of the tuning's kernel, with the `Constant`s besides those that are varied
  detail::KernelLaunch own_launch(const Values& candidate) const;

  /// Return what changes with the candidate: of that launch, and then of each other DSL kernel's
  /// that has any such thing
  std::vector<detail::KernelLaunch> derived_launches(const Values& candidate) const;

  /// Return what the tuning file keeps of those
  detail::SetupEffects effects(const Values& candidate) const;
};

/// Return the launch that gets a choice. Throws `BadTuning` if there is none, since every candidate
/// would then be the same launch under another name.
const detail::LaunchData& launch_of(const Kernel& kernel, const Choice& choice,
                                    const detail::SetupData& setup);

/// Whether some constants have this one, with this value
bool has_constant(const Constants& constants, const Constants::Entry& entry);

}  // namespace iron::runner
