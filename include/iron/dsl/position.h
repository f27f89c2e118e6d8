// Where a thread is in its launch. The template argument is the axis: 0, 1 or 2.
#pragma once

#include <iron/dsl/value.h>

namespace iron {
namespace detail {

template <unsigned Axis>
Value<u32> along(const char* op, SourceLine line) {
  static_assert(Axis < 3, "iron: the axis is 0, 1 or 2");
  return Value<u32>(position(op, Axis, line));
}

}  // namespace detail

/// Return the thread's place in the grid
template <unsigned Axis = 0>
Value<u32> program_id(SourceLine line = here()) {
  return detail::along<Axis>("program_id", line);
}

/// Return the group's place in the grid
template <unsigned Axis = 0>
Value<u32> group_id(SourceLine line = here()) {
  return detail::along<Axis>("group_id", line);
}

/// Return the thread's place in its group
template <unsigned Axis = 0>
Value<u32> local_id(SourceLine line = here()) {
  return detail::along<Axis>("local_id", line);
}

/// Return the size of this group, which is smaller at the edge of an exact grid
template <unsigned Axis = 0>
Value<u32> group_size(SourceLine line = here()) {
  return detail::along<Axis>("group_size", line);
}

/// Return the number of groups in the grid
template <unsigned Axis = 0>
Value<u32> group_count(SourceLine line = here()) {
  return detail::along<Axis>("group_count", line);
}

/// Return the thread's place in its SIMD-group, from 0 to 31
inline Value<u32> lane_id(SourceLine line = here()) { return detail::along<0>("lane_id", line); }

/// Return the SIMD-group's place in its group. Threads are counted along x, then y, then z.
inline Value<u32> simd_id(SourceLine line = here()) { return detail::along<0>("simd_id", line); }

}  // namespace iron
