// What each output of a project's build depends on: the files that were read, and the places where
// a new file would be found in their stead.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/project/runner_project.h"

namespace iron::cli {

/// Paths, each with whether a tool is known to have read a file there
using Inputs = std::map<std::string, bool>;

/// Return the configuration, precompiled header, objects and product that a build folder has
std::vector<Path> existing_outputs(const Path& build);

/// Return the inputs of outputs that have just been made. One that Ninja did not finish is left
/// out, and so is one whose inputs cannot be known. Both are then made again.
std::map<Path, Inputs> inputs_of(const std::vector<Path>& outputs, const Manifest& manifest,
                                 const std::vector<SourceFile>& sources, const Path& build);

}  // namespace iron::cli
