// The options that every Metal kernel starts from: `[metal]` in the manifest, or -I and -D.
#pragma once

#include "harness/setup/setup_data.h"
#include "requests/parts.h"

namespace iron::runner {

/// Return a kernel's options laid over the defaults
detail::MetalSource with_defaults(detail::MetalSource source,
                                  const requests::MetalOptions& defaults);

/// Do that for each Metal kernel of a setup and of its rivals
detail::SetupData with_metal_defaults(detail::SetupData setup,
                                      const requests::MetalOptions& defaults);

}  // namespace iron::runner
