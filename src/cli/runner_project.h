#pragma once

#include <string>
#include <utility>
#include <vector>

#include "cli/manifest.h"

namespace iron::cli {

inline constexpr const char* runner_name = "__iron_runner";

/// Return the names and text of the files of a CMake project that builds these sources into a
/// runner
std::vector<std::pair<std::string, std::string>> runner_project(const Manifest& manifest,
                                                                const std::vector<Path>& sources);

}  // namespace iron::cli
