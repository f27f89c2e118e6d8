// What the host can verify about a launch before it starts.
#pragma once

#include <string>
#include <vector>

#include "compiler/ir/function.h"

namespace iron::passes {

/// One rule for a thread. It binds if `reached` is true there.
struct LaunchCheck {
  enum class Kind : std::uint8_t {
    condition,  ///< `value` is true
    access,     ///< `width` elements from index `value` lie inside the tensor
  };

  Kind kind;
  ir::ValueId reached;
  ir::ValueId value;
  SourceLine line;
  std::string message = {};
  ir::ValueId tensor = 0;
  std::size_t width = 0;
};

/// Checks, and the pure ops that compute their values from scalars and a thread's position
struct LaunchChecks {
  /// The most values that `function` has, so that the host can evaluate it without allocating
  static constexpr std::size_t max_values = 512;

  ir::Function function;
  std::vector<LaunchCheck> checks;
};

/// Collect each `require`, each run-time loop step, and the tensor accesses that need no data to
/// locate. An access in a `range` stands for its last round. Takes traced IR.
///
/// Throws an `Error` for a `require` that depends on a thread or on memory, or does not fit.
LaunchChecks find_launch_checks(const ir::Function& traced);

/// Remove each `require`, which the device has no part in
ir::Function drop_requirements(const ir::Function& function);

}  // namespace iron::passes
