// What the host must describe to TMA before a launch.
#pragma once

#include <iron/dtype.h>

#include <cstdint>
#include <vector>

namespace iron::abi {

/// Wrapping u32 arithmetic on a kernel's scalars. `x / 0` is 0, and `x % 0` is `x`.
struct Formula {
  enum class Kind : std::uint8_t { constant, parameter, add, sub, mul, div, rem, min, max };

  Kind kind = Kind::constant;
  std::uint32_t value = 0;  ///< The constant, or the parameter's place
  std::vector<Formula> operands = {};

  /// `parameters` points to each parameter's value
  std::uint32_t evaluate(void* const* parameters) const;

  bool operator==(const Formula& other) const;
};

/// A view of a tensor, and the box that one copy moves. A row of the box is 32, 64 or 128 bytes,
/// which is also the span of its swizzle in shared memory.
///
/// The map has a third axis, whose step is `tensor_map_step` bytes. A copy uses it to say how far
/// into the tensor its view starts, so one map serves every group.
struct TensorMap {
  std::uint32_t tensor = 0;  ///< The parameter's place
  Formula rows;
  Formula columns;
  Formula row_stride;
  std::uint32_t box_rows = 0;
  std::uint32_t box_columns = 0;
  bool may_overhang = false;  ///< Whether the view may reach past the end of its tensor

  /// Whether its view may start anywhere, as one whose rows or columns are `unbounded_size` does
  bool is_unbounded() const;

  bool operator==(const TensorMap&) const = default;
};

/// The rows or columns of a map whose view's the host cannot know. The kernel then uses it only for
/// boxes that lie inside the view.
inline constexpr std::uint32_t unbounded_size = 0x7FFFFFFF;

/// Return the `CUtensorMapDataType` of a tensor's maps, which is what a TMA reduction adds in
int tensor_map_type(DType dtype);

inline constexpr std::size_t tensor_map_step = 16;
inline constexpr std::size_t tensor_map_bytes = 128;
inline constexpr std::size_t max_tensor_maps = 16;

}  // namespace iron::abi
