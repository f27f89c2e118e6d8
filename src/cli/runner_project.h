#pragma once

#include <string>
#include <utility>
#include <vector>

#include "cli/manifest.h"

namespace iron::cli {

inline constexpr const char* runner_name = "__iron_runner";

/// What a project's files are built into: a program, or a library for another runner to load
enum class Product : std::uint8_t { runner, library };

/// Return the names and text of the files of a CMake project that builds these sources
std::vector<std::pair<std::string, std::string>> runner_project(const Manifest& manifest,
                                                                const std::vector<Path>& sources,
                                                                Product product);

}  // namespace iron::cli
