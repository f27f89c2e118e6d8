#pragma once

#include "cli/options.h"
#include "cli/results_file.h"
#include "cli/terminal.h"
#include "support/process.h"

namespace iron::cli {

/// Run a runner on the request, show and save its records, and return the exit status
///
/// `launch` holds the runner, and where and how to start it. `results` may be null.
int converse(Command launch, const Options& options, Terminal& terminal, ResultsFile* results);

}  // namespace iron::cli
