// Catching host code that remembers its results, where a check on fresh inputs cannot.
#pragma once

#include <string>

#include "harness/bench/workspace.h"

namespace iron::harness {

/// Return what shows that a callback caches its results, or ""
///
/// It loads the datasets from `first_dataset` on, and leaves one of them in the workspace.
std::string sign_of_caching(const Implementation& callback, const Implementation& own,
                            Workspace& workspace, std::uint64_t first_dataset);

}  // namespace iron::harness
