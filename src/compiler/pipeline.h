#pragma once

#include <iron/detail/plan_role.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/ir/function.h"
#include "compiler/scalar/target.h"
#include "compiler/specialize/assumptions.h"
#include "compiler/targets/cuda/precompute.h"

namespace iron::passes {

struct Options {
  /// Off, only the passes that an emitter cannot do without are run
  bool optimize = true;

  /// Called after each pass, with its name and a function that prints its result
  std::function<void(std::string_view pass, const std::function<std::string()>& text)> observer =
      {};

  CudaGpu gpu = {};
  detail::PlanRole role = detail::PlanRole::only;

  /// Through which passes may make code for only some launches, or null
  Assumer* assumer = nullptr;

  /// Where to put work that the host is to do for each launch, or null if it cannot
  Precomputation* precomputation = nullptr;
};

/// Take traced IR to what the target's emitter expects, verifying after each pass
///
/// `cuda` and `cpu` need the function to have a schedule.
ir::Function lower(ir::Function function, Target target, const Options& options = {});

/// Return the names of a target's passes, in the order of their first run
std::vector<std::string> pass_names(Target target);

}  // namespace iron::passes
