#pragma once

#include <string_view>

namespace iron::report {

/// Return a style sheet of style/, by its name without ".css"
///
/// The build generates this function.
std::string_view style_sheet(std::string_view name);

}  // namespace iron::report
