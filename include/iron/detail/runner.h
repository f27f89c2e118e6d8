// What the generated `main` of a project calls.
#pragma once

#include <iron/detail/api.h>

namespace iron::runner {

/// Keep standard output for records, and send whatever else is printed there to standard error
IRON_API void claim_stdout() noexcept;

/// Carry out the CLI's request on the registered kernels, tests and benches
IRON_API int run(int argc, char** argv) noexcept;

}  // namespace iron::runner
