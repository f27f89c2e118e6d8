// Sorting and merging keys, a few to a thread.
//
// A key is an element's rank above its index. No two of a row are equal, so any sort is stable. It
// is a u64, or a u32 where the rank and the index each have 16 bits.
#pragma once

#include <iron/iron.h>

#include "sort/rank.h"

namespace iron::kernels {

inline constexpr unsigned per_thread_bits = 3;
inline constexpr unsigned per_thread = 1U << per_thread_bits;
template <DType K>
using Keys = Pack<K, per_thread>;

/// Sorts after every key
template <DType K>
inline constexpr std::uint64_t past_the_end = ~std::uint64_t{0} >> (64 - bits_of(K));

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

/// The longest row whose indices fit a short key, and leave `past_the_end` free
inline constexpr std::size_t short_key_columns = 0xFFFF;

template <DType T>
Value<u32> short_key_of(const Value<T>& value, const Value<u32>& index,
                        const Value<boolean>& descending) {
  const auto rank = rank_of_bits<T>(raw_bits(value));
  return (select(descending, last_rank<T> - rank, rank) << 16) | index;
}

inline Value<u32> index_in(const Value<u64>& key) { return cast<u32>(key); }
inline Value<u32> index_in(const Value<u32>& key) { return key & 0xFFFF; }

/// Batcher's odd-even merge sort
template <DType K>
void sort_in_registers(Keys<K>& keys) {
  for (unsigned run = 1; run < per_thread; run *= 2) {
    for (unsigned gap = run; gap > 0; gap /= 2) {
      for (unsigned k = 0; k + gap < per_thread; ++k) {
        const bool is_lower = (k / gap % 2 == 0) == (gap == run);
        if (!is_lower || k / (2 * run) != (k + gap) / (2 * run)) continue;
        const auto lesser = min(keys[k], keys[k + gap]);
        keys[k + gap] = max(keys[k], keys[k + gap]);
        keys[k] = lesser;
      }
    }
  }
}

/// Where some sorted keys lie
struct SortedRun {
  Value<u32> first;
  Value<u32> length;
};

/// Return the keys that merging two runs would put at `place` and after. `at(i)` is element `i`.
template <DType K, class At>
Keys<K> merge_from(const Value<u32>& place, const SortedRun& a, const SortedRun& b, const At& at) {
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
  Value<K> a_key = load(at(i), i < a_end, past_the_end<K>);
  Value<K> b_key = load(at(j), j < b_end, past_the_end<K>);
  Keys<K> merged;
  for (auto& key : merged) {
    const auto takes_a = a_key < b_key;
    key = select(takes_a, a_key, b_key);
    const auto next = select(takes_a, i, j) + 1;
    const auto fresh = load(at(next), next < select(takes_a, a_end, b_end), past_the_end<K>);
    i = select(takes_a, next, i);
    j = select(takes_a, j, next);
    a_key = select(takes_a, fresh, a_key);
    b_key = select(takes_a, b_key, fresh);
  }
  return merged;
}

/// Store the keys, or only the first `room` of them
template <DType K>
void store_keys(const Array<K>& to, const Value<u32>& first, const Keys<K>& keys,
                const Value<u32>& room) {
  IRON_IF(room >= per_thread) {
    store<per_thread>(to[first], keys);
  } IRON_ELSE {
    for (unsigned k = 0; k + 1 < per_thread; ++k) store(to[first + k], keys[k], k < room);
  }
}

}  // namespace iron::kernels
