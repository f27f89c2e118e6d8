// The terms of happens-before: kinds of access, kinds of memory, and a group's barriers.
#pragma once

#include <iron/grid.h>

#include <array>
#include <cstdint>

namespace iron::device::sim {

/// Bits, so that several can make a set
enum Use : std::uint8_t { plain_read = 1, plain_write = 2, atomic_read = 4, atomic_write = 8 };

/// Return the uses that race with any of these, unless something orders them
constexpr unsigned rivals_of(unsigned uses) {
  if ((uses & plain_write) != 0) return plain_read | plain_write | atomic_read | atomic_write;
  unsigned rivals = plain_write;
  if ((uses & plain_read) != 0) rivals |= atomic_write;
  if ((uses & atomic_write) != 0) rivals |= plain_read;
  return rivals;
}

/// The first three are shared between threads, and are in the order of the bits of `mem_flags`
enum class Space : std::uint8_t { device, threadgroup, texture, variable, table };
inline constexpr std::size_t shared_spaces = 3;

constexpr std::size_t index_of(Space space) { return static_cast<std::size_t>(space); }
constexpr unsigned flag_of(Space space) { return 1U << index_of(space); }

inline constexpr std::size_t max_simd_groups = max_group_size / simd_size;

/// Time within a group, which advances at each barrier and fence
///
/// Barriers order whole groups or whole SIMD-groups, so two numbers do the work of a vector clock:
/// an access happens before this moment if it is older than either.
struct GroupClock {
  std::uint32_t now = 0;
  std::uint32_t start = 0;
  std::array<std::uint32_t, shared_spaces> group_barrier = {};
  std::array<std::array<std::uint32_t, max_simd_groups>, shared_spaces> simd_barrier = {};
};

}  // namespace iron::device::sim
