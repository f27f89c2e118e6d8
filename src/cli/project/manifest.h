// iron.toml.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/project/target_folder.h"
#include "requests/parts.h"
#include "support/files.h"

namespace iron::cli {

inline constexpr const char* manifest_name = "iron.toml";

struct Manifest {
  Path root;
  std::string name;

  // [runner]
  std::vector<std::string> flags;
  std::vector<std::string> link_flags;
  std::vector<std::string> libraries;
  std::vector<std::string> cmake_args;

  // [bench] and [test]
  std::optional<std::uint64_t> warmup_iters;
  std::optional<std::uint64_t> bench_iters;
  requests::Policies policies;  ///< All of [bench], those two included
  std::optional<double> default_tol;
  std::optional<std::uint64_t> cases;

  requests::MetalOptions metal;

  // [bundle]
  std::vector<std::string> bundle_files;

  Path target() const { return target_folder(root); }
};

/// Return the manifest in this folder or the nearest above it, or throw an `Error`
Path find_manifest(const Path& folder);

/// Throws an `Error` that gives the file, line and key of a mistake
Manifest read_manifest(const Path& file);

/// Return every file that [bundle] lists, or throw an `Error` if one is not in the project
std::vector<Path> data_files(const Manifest& manifest);

/// Return the text of a new project's manifest
std::string starter_manifest(const std::string& name);

}  // namespace iron::cli
