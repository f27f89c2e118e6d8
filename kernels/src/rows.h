// Helpers for kernels in which a group works along one row.
#pragma once

#include <iron/iron.h>

#include <type_traits>

namespace iron::kernels {

template <std::size_t N>
using Width = std::integral_constant<std::size_t, N>;

/// Share `n` elements among the group, calling `body(first, width)` for each thread's runs of them
///
/// Runs are 16 bytes of `T`, the widest access that a GPU has, and then single elements for the
/// rest.
template <DType T, class Body>
void for_each_run(const Value<u32>& n, const Body& body) {
  constexpr std::size_t wide = 16 / size_of(T);
  const auto whole = n - (n % wide);
  for (const auto i : range(local_id<0>() * wide, whole, group_size<0>() * wide))
    body(i, Width<wide>());
  for (const auto i : range(whole + local_id<0>(), n, group_size<0>())) body(i, Width<1>());
}

/// Load a run, widened to f32
template <std::size_t N, DType T>
Pack<f32, N> load_run(const Element<T>& first, Width<N> /*width*/) {
  const Pack<T, N> stored = load<N>(first);
  Pack<f32, N> values;
  for (std::size_t k = 0; k < N; ++k) values[k] = cast<f32>(stored[k]);
  return values;
}

/// Round a run to the tensor's dtype, and store it
template <std::size_t N, DType T>
void store_run(const Element<T>& first, const Pack<f32, N>& values) {
  Pack<T, N> rounded;
  for (std::size_t k = 0; k < N; ++k) rounded[k] = cast<T>(values[k]);
  store<N>(first, rounded);
}

/// Return the index of the first element of this group's row
inline Value<u32> row_start(const Value<u32>& length) {
  require(cast<u64>(group_count<0>()) * cast<u64>(length) < (1ULL << 32),
          "the rows must hold fewer than 2^32 elements");
  return group_id<0>() * length;
}

}  // namespace iron::kernels
