// Metal kernels in a bundle, where their files may be elsewhere or absent.
#pragma once

#include "runtime/store/bundle_entries.h"

namespace iron::device {

/// Put a compiled kernel in the folder of a bundle that is being built
void add_to_draft(const Path& draft, const abi::MetalRequest& request,
                  const CompiledMetal& compiled);

/// Return a kernel from a bundle, or throw an `Error` that says how it differs
///
/// A file that is here is known by its contents. One that is not is known by the end of its path.
CompiledMetal find_bundled(const BundleEntries& entries, const abi::MetalRequest& request);

}  // namespace iron::device
