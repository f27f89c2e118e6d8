// From a kernel to the source text that a device compiles.
#pragma once

#include <iron/kernel.h>

#include "compiler/emit/emit.h"
#include "compiler/pipeline.h"
#include "compiler/scalar/launch_checks.h"

namespace iron::device {

using passes::Target;

struct Specialization {
  Constants constants = {};
  Dim3 group = {};  ///< These two matter only if `needs_group_size`
  bool partial_groups = false;
  passes::Options passes = {};
  emit::Options emit = {};
  /// The kernel as traced with these constants, if that has been done
  std::shared_ptr<const ir::Function> traced = {};

  /// With one, the code may be for only the launches that are like it
  std::optional<passes::ExampleLaunch> example = {};
};

struct Generated {
  emit::Source source;
  passes::LaunchChecks checks;
  std::shared_ptr<const ir::Function> lowered = {};  ///< What the source was emitted from
  passes::Assumptions assumptions = {};
  passes::Precomputation precomputation = {};
};

/// Whether the code is for one size of group. MSL without tiles serves any launch.
bool needs_group_size(const ir::Function& traced, Target target);

/// Lower and emit a kernel that has been traced. This runs no compiler.
Generated generate(Target target, const Specialization& specialization);

/// Do that, and first trace the kernel if need be
Generated generate(const Kernel& kernel, Target target, Specialization specialization);

}  // namespace iron::device
