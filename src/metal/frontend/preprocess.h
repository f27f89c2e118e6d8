// `metal -E`, for builds that expand a shader's headers to compile it when the program runs.
#pragma once

#include <span>

#include "abi/metal.h"

namespace iron::metal {

/// Preprocess a file as clang's own `flags` say, and return whether that succeeded
///
/// The `#include`s of Metal's headers are kept, and no list of headers shows them.
bool preprocess(const abi::MetalRequest& request, std::span<char* const> flags);

}  // namespace iron::metal
