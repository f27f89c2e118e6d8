// The part that tunings have in `iron build` and `iron inspect`.
#pragma once

#include <iron/grid.h>
#include <iron/kernel.h>

#include <map>
#include <optional>

#include "requests/request.h"

namespace iron::runner {

/// The values that tests give a kernel from a tuning: its winner, or with none, its defaults
struct BuiltWinner {
  Constants constants = {};
  std::optional<Dim3> group = {};
  std::vector<std::string> warnings = {};
  Constants setup_values = {};  ///< Those of `.vary_setup`, which a grid may depend on
  std::string tuned_for = {};   ///< The use, the shape and the hardware
  std::string conflict = {};    ///< Why no one build suits all the kernels that it is launched with
};

/// By entry name
using BuiltWinners = std::map<std::string, BuiltWinner>;

/// Return them for the request's kernels, on hardware like `current_device()`
///
/// This calls the author's setups, so it is for a worker.
BuiltWinners winners_to_build(const requests::WinnerWorker& request);

}  // namespace iron::runner
