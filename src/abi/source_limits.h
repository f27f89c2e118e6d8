// How much source the compilers of kernel files take. docs/reference/metal-support.md lists these.
#pragma once

#include <cstddef>

namespace iron::abi {

inline constexpr std::size_t max_source_mib = 16;  ///< Of one file

/// `iron-metal` exits with this when a source is past a limit, and its output says which
inline constexpr int past_limit_status = 3;

}  // namespace iron::abi
