// What a reference, or any rival that shares a bench's launch, takes from the bench.
#pragma once

#include "harness/workload/binding.h"

namespace iron::runner {

/// Return the constants to compile a reference and make its grid with: the model's, then its own
Constants inherited_constants(const detail::LaunchData& reference, const detail::LaunchData& model);

/// Give each parameter that a reference leaves unset what the model's of that name, or else of that
/// index, gets
void inherit_bindings(const Signature& signature, detail::LaunchData& reference,
                      const Signature& model_signature, const detail::LaunchData& model,
                      const Buffers& buffers);

}  // namespace iron::runner
