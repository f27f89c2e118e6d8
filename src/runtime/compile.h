// The one way from a kernel and its launch to code, so that what is tested and timed is what runs.
#pragma once

#include <string>
#include <vector>

#include "runtime/backend.h"

namespace iron::device {

/// Whether a kernel is from a `.metal` or a `.cu` file, and not in the DSL
bool is_in_file(const Kernel& kernel);

/// Return the kernel's dtypes as `--dtype` takes them: "f16", or "f16,i8" if it has two
std::string dtype_label(const Kernel& kernel);

/// A kernel with its constants. Only making it runs the author's code.
struct TracedKernel {
  Kernel kernel;
  Constants constants;
  std::shared_ptr<const ir::Function> function = {};  ///< Null for a kernel in a file
  std::vector<std::string> warnings = {};
};

TracedKernel trace_kernel(const Kernel& kernel, const Constants& constants);

/// Return what `generate` needs to make a DSL kernel's code for grids like this one
///
/// They have its group size, and may have partial groups if it is a `Grid::threads`.
Specialization specialize(const TracedKernel& traced, const Grid& grid);

struct Compiled {
  std::shared_ptr<const Program> program;
  std::optional<abi::LaunchPlan> plan = {};  ///< Of a DSL kernel
  std::vector<ir::Remark> remarks = {};
};

/// Compile any kind of kernel, or fetch it from the cache. Several threads may call this at once.
///
/// The first code is for this grid and any scalars among the constants, with aligned tensors.
Compiled compile(const std::shared_ptr<Backend>& backend, const TracedKernel& traced,
                 const Grid& grid, detail::PlanRole role);

}  // namespace iron::device
