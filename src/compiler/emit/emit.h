// Lowered IR to source text. Each emitter takes what `passes::lower` gives for its target.
#pragma once

#include <string>

#include "abi/launch_plan.h"
#include "compiler/ir/function.h"

namespace iron::emit {

struct Options {
  /// Tie statements to the author's source with `#line`, for profilers and checkers
  bool line_directives = true;
};

struct Source {
  std::string prelude;  ///< The helpers that this kernel uses
  std::string kernel;
  abi::LaunchPlan plan;    ///< All but `group` and `partial_groups`, which coarsening hides
  bool fast_math = false;  ///< Whether the compiler may trade accuracy for speed
  std::vector<ir::Remark> remarks = {};
  bool contracts = false;  ///< Whether it may fuse a multiply and an add

  /// Return a file that compiles with nothing else
  std::string text() const { return prelude + kernel; }
};

Source emit_cuda(const ir::Function& function, const Options& options = {});
Source emit_cpu(const ir::Function& function, const Options& options = {});

/// Throws an `Error` for what Metal lacks, such as 64-bit atomics
Source emit_msl(const ir::Function& function, const Options& options = {});

}  // namespace iron::emit
