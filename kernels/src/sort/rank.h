#pragma once

#include <iron/iron.h>

namespace iron::kernels {

template <DType T>
inline constexpr std::uint32_t last_rank = ~0U >> (32 - bits_of(T));

template <DType T>
Value<u32> raw_bits(const Value<T>& value) {
  return cast<u32>(bit_cast<(T == f32 ? u32 : u16)>(value));
}

/// Return an integer that rises with the float of these bits, and has no more of them. Both zeros
/// have one rank, and every NaN has the last.
template <DType T>
Value<u32> rank_of_bits(const Value<u32>& bits) {
  constexpr std::uint32_t sign = 1U << (bits_of(T) - 1);
  constexpr std::uint32_t infinite = T == f16 ? 0x7C00 : 0x7F800000U >> (32 - bits_of(T));
  const auto magnitude = bits & (sign - 1);
  return select(magnitude > infinite, last_rank<T>,
                select(bits >= sign, sign - magnitude, sign + magnitude));
}

}  // namespace iron::kernels
