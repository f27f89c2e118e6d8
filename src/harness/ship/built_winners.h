// The tuning file's part in `iron build` and `iron inspect`.
#pragma once

#include <iron/grid.h>
#include <iron/kernel.h>

#include <optional>

#include "compiler/scalar/target.h"
#include "requests/parts.h"

namespace iron::harness {

struct BuiltWinner {
  Constants constants;
  std::optional<Dim3> group;
  std::vector<std::string> warnings;
  Constants setup_values = {};  ///< Those of `.vary_setup`, which a grid may depend on
  std::string tuned_for = {};   ///< The use, the shape and the hardware
};

/// Return what was tuned for a kernel on the hardware that the code is for, if anything
///
/// Of several, it is the one that best agrees with `given`, and then the one for the largest shape.
/// This calls a setup that asks for it, to learn that it is still a candidate and how it is
/// launched.
BuiltWinner winner_to_build(const Kernel& kernel, passes::Target target, int cuda_capability,
                            const Constants& given, const requests::ProjectSettings& project);

}  // namespace iron::harness
