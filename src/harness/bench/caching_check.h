// Catching host code that remembers its results, where a check on fresh inputs cannot.
#pragma once

#include <string>

#include "harness/bench/workspace.h"

namespace iron::runner {

/// Return what shows that a callback caches its results, or ""
///
/// It loads datasets later than the one that was timed last, and leaves one in the workspace.
std::string sign_of_caching(const Implementation& callback, const Implementation& own,
                            Workspace& workspace, std::uint64_t timed_dataset);

}  // namespace iron::runner
