#pragma once

#include "support/files.h"

namespace iron {

/// The environment variable that holds a runner's request, as JSON
inline constexpr const char* request_variable = "IRON_REQUEST";

/// Return a path to the code that is running
///
/// Another run may relink the runner while this one needs a new worker. Linux still has the old
/// one.
inline std::string running_executable() {
  return std::filesystem::exists("/proc/self/exe") ? "/proc/self/exe" : this_program().string();
}

}  // namespace iron
