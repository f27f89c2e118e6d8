#pragma once

#include <string>
#include <string_view>

namespace iron::cli {

/// Return TOML without its comments, which may then be in any encoding. Lines keep their numbers.
///
/// Throws an `Error`, which starts with the line's number, for what toml++ cannot safely read: a
/// key so deep that its stack would overflow, or a bare character that is not ASCII.
std::string without_comments(std::string_view toml);

}  // namespace iron::cli
