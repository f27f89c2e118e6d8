#pragma once

#include <cstdint>

namespace iron::tune {

/// A space of more points than this is only ever sampled
inline constexpr std::uint64_t max_listed_points = 1 << 20;

/// How many draws from such a space may be ruled out in a row, before it counts as used up
inline constexpr std::uint64_t max_fruitless_draws = 1 << 20;

/// A candidate that takes this many times as long as the best is not worth timing in full
inline constexpr double hopeless_factor = 2;

}  // namespace iron::tune
