#pragma once

#include "cli/project/runner_project.h"

namespace iron::cli {

/// Return a compile_commands.json for a project that has been configured in `build`
///
/// CMake's own would name a precompiled header that editors cannot read, and paths through links.
std::string compile_commands(const Manifest& manifest, const std::vector<Path>& sources,
                             const Path& build);

}  // namespace iron::cli
