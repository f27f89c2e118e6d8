#pragma once

#include "support/files.h"

namespace iron::cli {

/// Make a project whose tests and benches run at once. It overwrites nothing.
void init_project(const Path& folder);

}  // namespace iron::cli
