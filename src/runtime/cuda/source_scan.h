// What NVRTC does not tell of a CUDA file: the files that it includes, and its parameters' names.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/files.h"

namespace iron::device::cuda {

struct SourceFile {
  Path path;
  std::string text;
};

struct SourceTree {
  std::vector<SourceFile> files;  ///< The file itself comes first
  bool is_complete = true;        ///< False if a macro names a header, which cannot be followed
};

/// Read a file, and each that it may include from its own folder or these, whatever `#if` says
SourceTree read_source_tree(const Path& file, const std::vector<std::string>& folders);

/// Return the names of a `__global__` function's parameters, with "" for one that has none
///
/// The result is empty if no definition is written out, as when a macro makes it.
std::vector<std::string> parameter_names(const SourceTree& tree, std::string_view function);

}  // namespace iron::device::cuda
