// Emitting a Triton kernel, for the Python package. It may change in any release.
#pragma once

#include <iron/detail/triton.h>

#include <map>
#include <optional>
#include <set>

namespace iron::detail {

struct TritonBuild {
  std::vector<std::string> kinds;  ///< "msl", "cuda" or "ptx", as `iron build --emit` has them
  std::string arch;                ///< Empty for sm_80 and later
  std::string prefix;              ///< Of the launcher's names
  std::set<std::size_t> aliased;   ///< The arguments that may overlap each other

  /// With an example's grid and its numbers and addresses, CUDA is for only the launches like it
  std::optional<Dim3> programs;
  std::vector<ConstValue> example;
};

/// The contents of files, by their names
using BuiltFiles = std::map<std::string, std::string>;

/// Return the code of each kind with its launch plan, and for "cuda" a C launcher too
IRON_API BuiltFiles build_triton_kernel(std::string_view ttir, const TritonOptions& options,
                                        const TritonBuild& build);

/// Write all, or throw an `Error` if one would replace a file that Iron did not write
IRON_API void save_built_files(const std::string& folder, const BuiltFiles& files);

}  // namespace iron::detail
