#pragma once

#include <string>
#include <vector>

namespace iron::lint {

/// Return a command with which clang reads what this command of any compiler compiles
///
/// It keeps the flags that decide the source's meaning, and has that compiler's own headers.
std::vector<std::string> clang_command(const std::vector<std::string>& command);

}  // namespace iron::lint
