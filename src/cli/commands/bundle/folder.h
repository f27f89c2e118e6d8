// Writing a bundle's folder, so that nothing else in it is lost and a kill leaves nothing that
// runs.
#pragma once

#include "runtime/bundle/manifest.h"

namespace iron::cli {

/// Throw an `Error` unless the folder is absent, empty or a bundle
void check_bundle_folder(const Path& folder);

/// Make the folder a bundle of the draft's files, in place of any that it was
void replace_bundle(const Path& folder, const Path& draft, bundle::Manifest manifest);

/// Add the draft's targets and kernels to a bundle, or make one. Several calls may run at once.
void extend_bundle(const Path& folder, const Path& draft, bundle::Manifest manifest);

}  // namespace iron::cli
