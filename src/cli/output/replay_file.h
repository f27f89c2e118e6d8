// The file that a failed test or a wrong rival leaves, for `iron replay`.
#pragma once

#include "measure/records/records.h"
#include "requests/request.h"
#include "support/files.h"

namespace iron::cli {

/// Give a runner's counterexample the whole command that reproduces it
///
/// The runner knows only the arguments that pick the case out of its test or bench. The request
/// must be one that has `job_options`.
events::Counterexample with_command(events::Counterexample example,
                                    const requests::Request& request, const Path& project_root);

/// Return where a counterexample is saved. The same case failing again replaces it.
Path replay_path(const events::Counterexample& example);

/// Save a counterexample that has its command
void write_replay_file(const events::Counterexample& example);

}  // namespace iron::cli
