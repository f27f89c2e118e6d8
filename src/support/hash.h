#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace iron {

/// The length of a digest
inline constexpr std::size_t digest_size = 32;

/// Return a 128-bit hash in hexadecimal. Moving text from one part to the next changes it.
std::string digest(std::initializer_list<std::string_view> parts);

std::uint64_t hash64(std::string_view text);

/// Return the number at `index` in the SplitMix64 sequence that starts from `seed`
constexpr std::uint64_t random_at(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t mixed = seed + ((index + 1) * 0x9E3779B97F4A7C15);
  mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9;
  mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB;
  return mixed ^ (mixed >> 31);
}

}  // namespace iron
