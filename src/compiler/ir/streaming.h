// How the IR marks a `load_once`.
#pragma once

#include <cstdint>

namespace iron::ir {

/// The immediate of a load whose elements need not stay in a cache. A pass may drop it.
inline constexpr std::uint64_t streaming_access = 2;

}  // namespace iron::ir
