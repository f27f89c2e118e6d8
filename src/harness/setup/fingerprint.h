// Digests that tell whether what was tuned is what there is now.
#pragma once

#include <string>

#include "harness/setup/setup_data.h"

namespace iron::runner {

/// Return a token that two buffers share if they start the same
std::string fingerprint_of(const BufferSource& buffer);

/// Return a token for all of a setup's launches, buffers and tolerance, but not its rivals
std::string fingerprint_of(const detail::SetupData& setup);

/// Return a digest of Iron's own code, or of the running program's
const std::string& library_digest();
const std::string& program_digest();

}  // namespace iron::runner
