// A bundle's layout, and the file that describes it. docs/reference/formats.md has the format.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/code_target.h"
#include "support/files.h"

namespace iron::bundle {

// Paths within a bundle.
inline constexpr const char* manifest_path = "iron-bundle.json";
inline constexpr const char* launcher_path = "iron";
inline constexpr const char* libraries_path = "lib";
inline constexpr const char* cli_path = "lib/iron";
inline constexpr const char* runner_path = "lib/iron-runner";
inline constexpr const char* kernels_path = "kernels";
inline constexpr const char* project_path = "project";

using Target = device::CodeTarget;

struct Contents {
  std::uint64_t bytes = 0;
  std::string digest;

  bool operator==(const Contents&) const = default;
};

struct Manifest {
  bool is_complete = false;
  std::string project = {};  ///< Empty if it has only kernels for `iron run`
  std::string filter = {};
  std::vector<std::string> dtypes = {};
  std::vector<Target> targets = {};
  std::map<std::string, Contents> files = {};

  /// Return the target for a kind of device, or null
  const Target* find(std::string_view device) const;

  /// Return the names of the targets' devices
  std::vector<std::string> devices() const;
};

/// Throws an `Error` that says how the bundle in this folder is damaged, or too new
Manifest read_manifest(const Path& folder);

void write_manifest(const Path& folder, const Manifest& manifest);

Contents contents_of(std::string_view bytes);

/// Throw an `Error` that names the first file that is not as the manifest has it
void verify(const Path& folder, const Manifest& manifest);

}  // namespace iron::bundle
