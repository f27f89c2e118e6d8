// A DSL kernel that runs as the MSL which `iron build` writes for it, on any device.
#pragma once

#include "runtime/program.h"

namespace iron::device {

/// Generate MSL whose plan is for one size of group
///
/// The code would take any grid, but a launch that other devices refuse should not pass here.
Generated generate_for_launch(const Specialization& specialization);

class EmittedProgram : public Program {
 public:
  const abi::LaunchPlan& plan() const { return plan_; }

  void check(const Grid& grid, std::span<const Argument> arguments) const final;
  void launch(const Grid& grid, std::span<const Argument> arguments, Stream stream) const final;

 protected:
  explicit EmittedProgram(const Generated& generated)
      : plan_(generated.source.plan), checks_(generated.checks) {}

  /// Launch with arguments that have been checked, one for each of Metal's buffers
  virtual void run(const Grid& grid, std::span<const Argument> arguments, Stream stream) const = 0;

 private:
  abi::LaunchPlan plan_;
  passes::LaunchChecks checks_;
};

}  // namespace iron::device
