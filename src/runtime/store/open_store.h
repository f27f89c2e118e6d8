// The one place that picks a process's code store.
#pragma once

#include <memory>

#include "runtime/code_store.h"

namespace iron::device {

/// Return the bundle that this process runs from, or else the cache and this machine's compilers
///
/// The second also records into a bundle that this process is building. Only a runner's request
/// names either bundle.
std::shared_ptr<const CodeStore> open_code_store();

}  // namespace iron::device
