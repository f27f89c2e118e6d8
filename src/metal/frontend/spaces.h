// Metal's address spaces, numbered as nvptx64 numbers them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace iron::metal {

enum class Space : std::uint8_t { thread = 0, device = 1, threadgroup = 3, constant = 4 };

constexpr std::string_view to_string(Space space) {
  if (space == Space::thread) return "thread";
  if (space == Space::device) return "device";
  return space == Space::threadgroup ? "threadgroup" : "constant";
}

constexpr std::optional<Space> space_named(std::string_view word) {
  for (const Space space : {Space::thread, Space::device, Space::threadgroup, Space::constant})
    if (word == to_string(space)) return space;
  return std::nullopt;
}

}  // namespace iron::metal
