#pragma once

#include <string_view>

namespace iron::cli {

/// Return a file of starter/, or the runner's "main", by its name without ".cpp"
///
/// The build generates this function.
std::string_view embedded_file(std::string_view name);

}  // namespace iron::cli
