// The SIMD-group and quad-group functions, which differ only in prefix and width.
#pragma once

#include "lanes.h"

#define __IRON_REDUCTION(name, width, operand_t, reduction, range)  \
  template <class T, class R = __iron::operand_t<T>>                \
  R name(T data) {                                                  \
    return __iron::lanes<width>::reduce<reduction, range, R>(data); \
  }

#define __IRON_SHUFFLE(name, width, function, ...)               \
  template <class T, class R = __iron::lane_t<T>>                \
  R name(T data, ushort n) {                                     \
    return __iron::lanes<width>::function<R>(data, __VA_ARGS__); \
  }

#define __IRON_SHUFFLE_AND_FILL(name, width, offset)                                    \
  template <class T, class R = __iron::lane_t<T>>                                       \
  R name(T data, __iron::same_t<R> filling_data, ushort delta, ushort modulo = width) { \
    return __iron::lanes<width>::shift_and_fill<R>(data, filling_data, offset, modulo); \
  }

#define __IRON_GROUP_FUNCTIONS(group, width)                                                    \
  inline group##_vote group##_ballot(bool condition) {                                          \
    return group##_vote(__iron::lanes<width>::ballot(condition));                               \
  }                                                                                             \
  inline group##_vote group##_active_threads_mask() { return group##_ballot(true); }            \
  inline bool group##_all(bool condition) { return !__iron::lanes<width>::ballot(!condition); } \
  inline bool group##_any(bool condition) { return __iron::lanes<width>::ballot(condition); }   \
  inline bool group##_is_first() {                                                              \
    return __iron::lanes<width>::index() == __iron::lanes<width>::first_active();               \
  }                                                                                             \
  inline bool group##_is_helper_thread() { return false; }                                      \
                                                                                                \
  template <class T, class R = __iron::lane_t<T>>                                               \
  R group##_broadcast_first(T data) {                                                           \
    return __iron::lanes<width>::shuffle<R>(data, __iron::lanes<width>::first_active());        \
  }                                                                                             \
                                                                                                \
  __IRON_SHUFFLE(group##_broadcast, width, shuffle, n)                                          \
  __IRON_SHUFFLE(group##_shuffle, width, shuffle, n)                                            \
  __IRON_SHUFFLE(group##_shuffle_xor, width, shuffle, __iron::lanes<width>::index() ^ n)        \
  __IRON_SHUFFLE(group##_shuffle_up, width, shift, -n)                                          \
  __IRON_SHUFFLE(group##_shuffle_down, width, shift, n)                                         \
  __IRON_SHUFFLE(group##_shuffle_rotate_up, width, rotate, -n)                                  \
  __IRON_SHUFFLE(group##_shuffle_rotate_down, width, rotate, n)                                 \
  __IRON_SHUFFLE_AND_FILL(group##_shuffle_and_fill_up, width, -delta)                           \
  __IRON_SHUFFLE_AND_FILL(group##_shuffle_and_fill_down, width, delta)                          \
                                                                                                \
  __IRON_REDUCTION(group##_sum, width, lane_t, __iron_sum, __iron_all_lanes)                    \
  __IRON_REDUCTION(group##_product, width, lane_t, __iron_product, __iron_all_lanes)            \
  __IRON_REDUCTION(group##_min, width, lane_t, __iron_min, __iron_all_lanes)                    \
  __IRON_REDUCTION(group##_max, width, lane_t, __iron_max, __iron_all_lanes)                    \
  __IRON_REDUCTION(group##_and, width, integer_lane_t, __iron_and, __iron_all_lanes)            \
  __IRON_REDUCTION(group##_or, width, integer_lane_t, __iron_or, __iron_all_lanes)              \
  __IRON_REDUCTION(group##_xor, width, integer_lane_t, __iron_xor, __iron_all_lanes)            \
  __IRON_REDUCTION(group##_prefix_exclusive_sum, width, lane_t, __iron_sum, __iron_lanes_below) \
  __IRON_REDUCTION(group##_prefix_inclusive_sum, width, lane_t, __iron_sum, __iron_lanes_up_to) \
  __IRON_REDUCTION(group##_prefix_exclusive_product, width, lane_t, __iron_product,             \
                   __iron_lanes_below)                                                          \
  __IRON_REDUCTION(group##_prefix_inclusive_product, width, lane_t, __iron_product,             \
                   __iron_lanes_up_to)

namespace metal {

using simd_vote = __iron::vote<ulong, 32>;
using quad_vote = __iron::vote<uint, 4>;

__IRON_GROUP_FUNCTIONS(simd, 32)
__IRON_GROUP_FUNCTIONS(quad, 4)

}  // namespace metal
