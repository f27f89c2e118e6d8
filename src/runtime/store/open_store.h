// The one place that picks a process's code store.
#pragma once

#include <memory>

#include "runtime/code_store.h"

namespace iron::runtime {

/// Both are empty in any process but a runner that was asked to use a bundle, or to build one
struct BundleFolders {
  Path running;  ///< The bundle that has all of its code
  Path draft;    ///< Where to record all that it compiles
};

/// Call this before anything opens a store
void set_bundle_folders(BundleFolders folders);

/// Return the bundle that this process runs from, or else the cache and this machine's compilers
///
/// The second also records into a bundle that this process is building.
std::shared_ptr<const CodeStore> open_code_store();

}  // namespace iron::runtime
