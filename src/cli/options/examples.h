#pragma once

#include <string>
#include <string_view>

namespace iron::cli {

/// Return the end of a command's help, or with "" of `iron`'s own
std::string examples_of(std::string_view command);

}  // namespace iron::cli
