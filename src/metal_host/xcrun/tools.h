// The tools of Xcode that a Metal project's build calls. Each returns its exit status.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace iron::metal_host {

using Words = std::vector<std::string>;

/// Compile Metal files, and link them unless `-c` or `-E` is given. `metallib` is the same tool.
int run_metal(const Words& arguments);

/// Become the real `clang` or `clang++`, with Iron's headers and libraries in place of Apple's
[[noreturn]] void run_clang(const std::string& name, const Words& arguments);

/// Replace this process with a command
[[noreturn]] void become(const Words& command);

/// Return the path of a file that holds this text, and lasts as long as this process or what it
/// becomes
std::string passing_file(std::string_view text);

}  // namespace iron::metal_host
