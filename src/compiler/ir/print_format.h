#pragma once

#include <iron/source_line.h>

#include <string>
#include <string_view>
#include <vector>

namespace iron::ir {

/// Return the literal text before, between and after the `{}` in the text of a `print` op
///
/// Throws an `Error` at `line` for a lone brace.
std::vector<std::string> split_print_format(std::string_view format, SourceLine line);

}  // namespace iron::ir
