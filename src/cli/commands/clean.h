#pragma once

#include "cli/terminal.h"
#include "support/files.h"

namespace iron::cli {

/// Keep `clean_project` from a project until the result is closed
Descriptor use_project(const Path& root);

/// Remove what Iron has put in the project's target folder, and nothing else
///
/// Throws an `Error` if the project is in use.
void clean_project(const Path& root, Terminal& terminal);

/// Remove the kernels that were compiled outside any project
void clean_cache(Terminal& terminal);

}  // namespace iron::cli
