// What a test or a bench makes of a tuning's values.
#pragma once

#include <functional>

#include "harness/setup/setup_data.h"
#include "runtime/tuning/winners.h"

namespace iron::harness {

/// A setup that asks for a tuning. Each function takes a candidate, or none for the defaults.
struct TuningUse {
  using Values = std::optional<tune::Candidate>;

  detail::TuningData tuning;
  std::function<detail::SetupData(const Values&)> set_up;
  bool has_failed = false;  ///< Whether it threw after asking, even with the defaults

  /// Return the `Constant`s that the kernel gets, besides those that are varied
  Constants other_constants(const Values& candidate) const;

  /// Return the group that the kernel gets, and which of those constants follow the candidate
  detail::SetupEffects effects(const Values& candidate) const;
};

/// Return the launch that gets a choice. Throws `BadTuning` if there is none, since every candidate
/// would then be the same launch under another name.
const detail::LaunchData& launch_of(const Kernel& kernel, const Choice& choice,
                                    const detail::SetupData& setup);

/// Find a bench, or else a test, that asks for a winner's tuning, at its shape if there is one
///
/// This calls the author's setups, for `current_device()`. One that ran to its end is preferred.
std::optional<TuningUse> find_use(const detail::StoredWinner& winner,
                                  const requests::ProjectSettings& project);

}  // namespace iron::harness
