// Drawing from a space that may be too large to list.
#pragma once

#include <bit>
#include <cstdint>

#include "support/hash.h"

namespace iron::tune {

/// A space of more points than this is only ever sampled
inline constexpr std::uint64_t max_listed_points = 1 << 20;

/// How many draws from such a space may be ruled out in a row, before it counts as used up
inline constexpr std::uint64_t max_fruitless_draws = 1 << 20;

/// Return the number at `index` in a seeded shuffle of those below `size`, which is never stored
///
/// Feistel rounds shuffle a power of four, and are repeated until they land below `size`.
constexpr std::uint64_t shuffled(std::uint64_t index, std::uint64_t size, std::uint64_t seed) {
  const auto half = static_cast<unsigned>(std::bit_width(size) + 1) / 2;
  const std::uint64_t mask = (std::uint64_t{1} << half) - 1;
  do {
    for (std::uint64_t round = 0; round < 4; ++round) {
      const std::uint64_t low = index & mask;
      index = (low << half) | ((index >> half) ^ (random_at(random_at(seed, round), low) & mask));
    }
  } while (index >= size);
  return index;
}

}  // namespace iron::tune
