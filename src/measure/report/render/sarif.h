// A run's findings as SARIF 2.1.0, which code-scanning services read.
#pragma once

#include "measure/report/run.h"
#include "support/files.h"

namespace iron::report {

/// Relative paths start at `root`, and so do those of the result wherever they can
std::string to_sarif(const Run& run, const Path& root);

}  // namespace iron::report
