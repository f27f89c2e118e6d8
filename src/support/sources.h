#pragma once

#include <initializer_list>
#include <string_view>
#include <vector>

#include "support/files.h"

namespace iron {

/// Return, sorted, the files under a folder that have one of these extensions and are not hidden
///
/// A folder that does not exist has none.
std::vector<Path> find_sources(const Path& folder,
                               std::initializer_list<std::string_view> extensions);

}  // namespace iron
