#pragma once

#include "compiler/triton/syntax/syntax.h"

namespace iron::triton {

inline constexpr std::size_t max_text_bytes = 64 << 20;
inline constexpr unsigned max_region_depth = 100;

/// Read TTIR as Triton prints it. Throws an `Error` for text that is malformed or past a limit.
Module parse(std::string_view text);

}  // namespace iron::triton
