// Two checkouts of one project, as `--against` has. Either may lie inside the other.
#pragma once

#include <optional>

#include "support/files.h"

namespace iron {

/// If a file belongs to the checkout `from`, return the one at the same place in `to`, if any
///
/// All of the paths are canonical.
std::optional<Path> counterpart(const Path& file, const Path& from, const Path& to);

}  // namespace iron
