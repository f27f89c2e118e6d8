// What the host computes before a launch, as C over the helpers of prelude/launcher_numbers.h.
#pragma once

#include <string>

#include "abi/launch_plan.h"
#include "compiler/scalar/launch_checks.h"

namespace iron::runner::launcher {

/// Return the function `iron_check`, which does for one thread as `run_launch_checks` does, or ""
/// if there is nothing to check
std::string check_function(const passes::LaunchChecks& checks, const abi::LaunchPlan& plan);

/// Return the bits of a pure op's result, from those of its operands in `v0`, `v1` and so on
std::string expression_in_c(const ir::Function& function, const ir::Op& op);

/// Return an expression of `arguments`
std::string formula_in_c(const abi::Formula& formula);

}  // namespace iron::runner::launcher
