// `iron build --bundle` and `iron run --bundle`.
#pragma once

#include "cli/options/options.h"
#include "cli/project/manifest.h"
#include "support/process.h"

namespace iron::cli {

/// Have a runner compile its kernels, put it in the bundle with them, and return the exit status
///
/// A project's bundle is made anew. With no project, one kernel is added.
int build_bundle(Command runner, const Manifest* project, const Options& options,
                 Terminal& terminal);

}  // namespace iron::cli
