// `iron build --bundle` and `iron run --bundle`.
#pragma once

#include "cli/options/options.h"
#include "cli/project/manifest.h"
#include "support/process.h"

namespace iron::cli {

/// Have a project's runner compile its kernels, make a bundle of both, and return the exit status
int build_bundle(Command runner, BundleOptions<requests::BundleProject> options,
                 const Manifest& project, Terminal& terminal);

/// Do the same for one kernel, which is added to any that the bundle has
int build_bundle(Command runner, BundleOptions<requests::BundleKernel> options, Terminal& terminal);

}  // namespace iron::cli
