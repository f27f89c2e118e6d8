#pragma once

#include <iron/detail/api.h>

#include <cstddef>
#include <cstdint>
#include <string>

namespace iron {

/// The threads in a SIMD-group, on every device
inline constexpr std::uint32_t simd_size = 32;

/// The most threads in a group, on every device
inline constexpr std::uint32_t max_group_size = 1024;

/// The most threads along one axis of a grid: positions are `u32`, with room to round them up
inline constexpr std::uint64_t max_grid_size = 0xFFFF0000;

/// A size along three axes
struct Dim3 {
  std::uint64_t x = 1;
  std::uint64_t y = 1;
  std::uint64_t z = 1;

  constexpr Dim3() = default;
  // A template, so that `{rows, columns}` is no narrowing conversion whatever their integer types.
  template <class X, class Y = int, class Z = int>
    requires requires(X x) { x % 1; }
  constexpr Dim3(X size_x, Y size_y = 1, Z size_z = 1)
      : x(static_cast<std::uint64_t>(size_x)),
        y(static_cast<std::uint64_t>(size_y)),
        z(static_cast<std::uint64_t>(size_z)) {}

  constexpr std::uint64_t operator[](std::size_t axis) const {
    if (axis == 0) return x;
    return axis == 1 ? y : z;
  }
  constexpr std::uint64_t volume() const { return x * y * z; }
  friend constexpr bool operator==(const Dim3&, const Dim3&) = default;
};

/// Return "256", "16x16" or "4x4x4"
IRON_API std::string to_string(const Dim3& size);

/// The threads of one launch, and how they form groups
///
/// Each constructor throws an `Error` for an empty group, or a size past the limits above. A grid
/// may be empty, and then launches nothing.
///
/// ```cpp
/// const Grid whole = Grid::linear(1000, 256);              // 1,024 threads
/// const Grid exact = Grid::threads({100, 50}, {16, 16});   // 5,000 threads
/// ```
class IRON_API Grid {
 public:
  /// Cover `threads` along x, rounded up to whole groups
  static Grid linear(std::uint64_t threads, std::uint64_t per_group);

  /// Launch `count` whole groups
  static Grid groups(Dim3 count, Dim3 group);

  /// Launch exactly `count` threads, with smaller groups at the edges
  static Grid threads(Dim3 count, Dim3 group);

  Dim3 thread_count() const { return threads_; }
  Dim3 group_size() const { return group_; }
  Dim3 group_count() const;

  /// Whether it came from `threads`, so that a kernel compiled for it must handle smaller groups
  bool is_exact() const { return exact_; }

  /// Whether some group really is smaller than `group_size()`
  bool has_partial_groups() const;

 private:
  Grid(Dim3 threads, Dim3 group, bool exact);

  Dim3 threads_;
  Dim3 group_;
  bool exact_;
};

}  // namespace iron
