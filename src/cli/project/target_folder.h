// Where Iron puts what it makes for a project.
#pragma once

#include "support/files.h"

namespace iron::cli {

inline constexpr const char* target_variable = "IRON_TARGET_DIR";

/// Return the project's `target`, or if IRON_TARGET_DIR is set, the project's own folder in that
///
/// It need not exist yet. Throws an `Error` if the variable names a place that cannot serve.
Path target_folder(const Path& root);

}  // namespace iron::cli
