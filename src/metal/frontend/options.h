// How clang is set up to read Metal.
#pragma once

#include <string>
#include <vector>

#include "abi/metal.h"

namespace iron::metal {

/// Return the folders that `#include` searches. The last holds the standard library.
std::vector<std::string> search_paths(const abi::MetalRequest& request);

/// Return the arguments of `clang -cc1`, without the input
std::vector<std::string> clang_arguments(const abi::MetalRequest& request);

/// Return the directives that come before the source
std::string preamble(const abi::MetalRequest& request);

}  // namespace iron::metal
