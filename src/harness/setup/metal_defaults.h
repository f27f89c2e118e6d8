// The options that every Metal kernel starts from: `[metal]` in the manifest, or -I and -D.
#pragma once

#include "harness/setup/setup_data.h"
#include "measure/records/request.h"

namespace iron::harness {

/// Return a kernel's options laid over the request's
detail::MetalSource with_defaults(detail::MetalSource source, const events::Request& request);

/// Do that for each Metal kernel of a setup and of its rivals
detail::SetupData with_metal_defaults(detail::SetupData setup, const events::Request& request);

}  // namespace iron::harness
