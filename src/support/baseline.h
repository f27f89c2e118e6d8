// A baseline lists the findings that a project already has, so that only new ones fail.
//
// After its first line, each line is a finding's fingerprint, and then words for its reader.
#pragma once

#include <iron/finding.h>

#include <span>

#include "support/files.h"

namespace iron {

/// Return its fingerprints, or throw an `Error` if the file is no baseline
std::vector<std::string> read_baseline(const Path& path);

/// Add those that it lacks, and return how many. This makes the file if there is none.
std::size_t add_to_baseline(const Path& path, std::span<const Finding> findings);

}  // namespace iron
