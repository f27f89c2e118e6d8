// Sorting and merging keys, a few to a thread.
//
// A key is an element's rank above its index. No two of a row are equal, so any sort is stable.
#pragma once

#include <iron/iron.h>

namespace iron::kernels {

inline constexpr unsigned per_thread_bits = 3;
inline constexpr unsigned per_thread = 1U << per_thread_bits;
using Keys = Pack<u64, per_thread>;

/// Sorts after every key
inline constexpr std::uint64_t past_the_end = ~std::uint64_t{0};

/// Rank a value or a tile of f32. Both zeros have one rank, and every NaN has the highest.
template <class Floats>
auto sort_rank(const Floats& value, const Value<boolean>& descending) {
  const auto magnitude = bit_cast<u32>(abs(value));
  const auto rank =
      select(isnan(value), ~0U, select(value < 0.0f, 0U - magnitude, magnitude) + (1U << 31));
  return select(descending, ~rank, rank);
}

inline Value<u64> key_from(const Value<u32>& rank, const Value<u32>& index) {
  return bit_cast<u64>(Pack<u32, 2>{index, rank});
}

inline Value<u64> key_of(const Value<f32>& value, const Value<u32>& index,
                         const Value<boolean>& descending) {
  return key_from(sort_rank(value, descending), index);
}

inline Value<u32> index_in(const Value<u64>& key) { return cast<u32>(key); }

inline void sort_in_registers(Keys& keys) {
  for (unsigned round = 0; round < per_thread; ++round) {
    for (unsigned k = round % 2; k + 1 < per_thread; k += 2) {
      const auto swaps = keys[k + 1] < keys[k];
      const auto lesser = select(swaps, keys[k + 1], keys[k]);
      keys[k + 1] = select(swaps, keys[k], keys[k + 1]);
      keys[k] = lesser;
    }
  }
}

/// Where some sorted keys lie
struct SortedRun {
  Value<u32> first;
  Value<u32> length;
};

/// Return the keys that merging two runs would put at `place` and after. `at(i)` is element `i`.
template <class At>
Keys merge_from(const Value<u32>& place, const SortedRun& a, const SortedRun& b, const At& at) {
  // Finds how many of the keys before that place come from `a`.
  Value<u32> low = place - min(place, b.length);
  Value<u32> high = min(place, a.length);
  IRON_WHILE (low < high) {
    const auto middle = low + ((high - low) / 2);
    const auto is_before = load(at(a.first + middle)) < load(at(b.first + (place - 1 - middle)));
    low = select(is_before, middle + 1, low);
    high = select(is_before, high, middle);
  }

  const auto a_end = a.first + a.length;
  const auto b_end = b.first + b.length;
  Value<u32> i = a.first + low;
  Value<u32> j = b.first + (place - low);
  Value<u64> a_key = load(at(i), i < a_end, past_the_end);
  Value<u64> b_key = load(at(j), j < b_end, past_the_end);
  Keys merged;
  for (auto& key : merged) {
    const auto takes_a = a_key < b_key;
    key = select(takes_a, a_key, b_key);
    const auto next = select(takes_a, i, j) + 1;
    const auto fresh = load(at(next), next < select(takes_a, a_end, b_end), past_the_end);
    i = select(takes_a, next, i);
    j = select(takes_a, j, next);
    a_key = select(takes_a, fresh, a_key);
    b_key = select(takes_a, b_key, fresh);
  }
  return merged;
}

/// Store the keys, or only the first `room` of them
inline void store_keys(const Array<u64>& to, const Value<u32>& first, const Keys& keys,
                       const Value<u32>& room) {
  IRON_IF(room >= per_thread) {
    store<per_thread>(to[first], keys);
  } IRON_ELSE {
    for (unsigned k = 0; k + 1 < per_thread; ++k) store(to[first + k], keys[k], k < room);
  }
}

}  // namespace iron::kernels
