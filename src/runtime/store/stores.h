// The three kinds of code store.
#pragma once

#include <memory>

#include "runtime/code_store.h"

namespace iron::device {

/// Return a store that compiles whatever the cache in this folder lacks
std::shared_ptr<const CodeStore> compiling_store(const Path& cache);

/// Return one that does the same, and copies all that it gives into a bundle that is being built
std::shared_ptr<const CodeStore> recording_store(const Path& cache, const Path& draft);

/// Return one that has only a bundle's code, and starts no compiler even if the machine has one
///
/// Throws an `Error` if the bundle's manifest cannot be read.
std::shared_ptr<const CodeStore> bundle_store(const Path& folder);

}  // namespace iron::device
