#pragma once

#include <string>

namespace iron::metal {

/// Respell the types in clang's text as Metal does: `device float4`, not its C++ stand-in
std::string with_metal_spellings(std::string text);

}  // namespace iron::metal
