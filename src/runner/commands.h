// The runner's commands that launch nothing. Each returns the exit status.
#pragma once

#include "events/request.h"

namespace iron::runner {

/// Write each selected kernel's code and launch plan
int build(const events::Request& request);

/// List the kernels, or show one's IR or code
int inspect(const events::Request& request);

}  // namespace iron::runner
