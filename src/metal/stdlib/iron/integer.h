// The integer functions.
#pragma once

#include "common.h"

namespace __iron::integers {

template <class T>
using unsigned_t = metal::make_unsigned_t<T>;

template <class T>
constexpr int width = 8 * sizeof(T);

// Holds any product of two, plus a third.
template <class T>
using wide_t =
    conditional_t<sizeof(T) == 8, conditional_t<__is_signed(T), __int128, unsigned __int128>,
                  conditional_t<__is_signed(T), long, ulong>>;

template <class T>
constexpr T clz(T x) {
  return __builtin_clzg(unsigned_t<T>(x), width<T>);
}

template <class T>
constexpr T ctz(T x) {
  return __builtin_ctzg(unsigned_t<T>(x), width<T>);
}

template <class T>
constexpr T popcount(T x) {
  return __builtin_popcountg(unsigned_t<T>(x));
}

template <class T>
constexpr T reverse_bits(T x) {
  if constexpr (sizeof(T) == 8) return __builtin_bitreverse64(x);
  return __builtin_bitreverse32(x) >> (32 - width<T>) % 32;
}

template <class T>
constexpr T rotate(T x, T count) {
  const unsigned_t<T> bits = x;
  const uint left = uint(count) % width<T>;
  return bits << left | bits >> (width<T> - left) % width<T>;
}

template <class T>
constexpr unsigned_t<T> absdiff(T x, T y) {
  return unsigned_t<T>(greatest(x, y)) - unsigned_t<T>(least(x, y));
}

template <class T>
constexpr T addsat(T x, T y) {
  return __builtin_elementwise_add_sat(x, y);
}

template <class T>
constexpr T subsat(T x, T y) {
  return __builtin_elementwise_sub_sat(x, y);
}

template <class T>
constexpr T hadd(T x, T y) {
  return (x >> 1) + (y >> 1) + (x & y & 1);
}

template <class T>
constexpr T rhadd(T x, T y) {
  return (x >> 1) + (y >> 1) + ((x | y) & 1);
}

template <class T>
constexpr T mulhi(T x, T y) {
  return wide_t<T>(x) * y >> width<T>;
}

template <class T>
constexpr T madhi(T x, T y, T z) {
  return unsigned_t<T>(mulhi(x, y)) + z;
}

template <class T>
constexpr T madsat(T x, T y, T z) {
  const wide_t<T> exact = wide_t<T>(x) * y + z;
  const T low = integer_limits<T>::min(), high = integer_limits<T>::max();
  return exact < low ? low : exact > high ? high : T(exact);
}

template <class T>
constexpr T mul24(T x, T y) {
  const ulong shift = __is_signed(T) ? 1 << 23 : 0;
  return unspecified_if<__iron_wide_mul24>(((x + shift) | (y + shift)) >> 24 != 0,
                                           T(uint(x) * uint(y)));
}

template <class T>
constexpr T mad24(T x, T y, T z) {
  return uint(mul24(x, y)) + uint(z);
}

template <class T>
constexpr T of_field(uint offset, uint count, T result) {
  return unspecified_if<__iron_bit_field>(ulong(offset) + count > width<T>, result);
}

template <class T>
constexpr T extract_bits(T x, uint offset, uint count) {
  const T at_top = unsigned_t<T>(x) << (width<T> - offset - count) % width<T>;
  return of_field<T>(offset, count, count == 0 ? T(0) : T(at_top >> (width<T> - count) % width<T>));
}

template <class T>
constexpr T insert_bits(T base, T inserted, uint offset, uint count) {
  using U = unsigned_t<T>;
  const U ones = count == 0 ? 0 : U(-1) >> (width<T> - count) % width<T>;
  const U mask = ones << offset % width<T>;
  return of_field<T>(offset, count, (base & ~mask) | (U(inserted) << offset % width<T> & mask));
}

}  // namespace __iron::integers

namespace metal {

#define __IRON_INTEGER_FUNCTION(name, arity, Result)                                              \
  template <class... A, class T = __iron::integer_t<arity, A...>>                                 \
  __IRON_OF_INTEGERS constexpr Result name(A... a) {                                              \
    return __iron::each<Result>([](auto... x) { return __iron::integers::name(x...); }, T(a)...); \
  }

__IRON_INTEGER_FUNCTION(absdiff, 2, make_unsigned_t<T>)
__IRON_INTEGER_FUNCTION(addsat, 2, T)
__IRON_INTEGER_FUNCTION(clz, 1, T)
__IRON_INTEGER_FUNCTION(ctz, 1, T)
__IRON_INTEGER_FUNCTION(hadd, 2, T)
__IRON_INTEGER_FUNCTION(mad24, 3, T)
__IRON_INTEGER_FUNCTION(madhi, 3, T)
__IRON_INTEGER_FUNCTION(madsat, 3, T)
__IRON_INTEGER_FUNCTION(mul24, 2, T)
__IRON_INTEGER_FUNCTION(mulhi, 2, T)
__IRON_INTEGER_FUNCTION(popcount, 1, T)
__IRON_INTEGER_FUNCTION(reverse_bits, 1, T)
__IRON_INTEGER_FUNCTION(rhadd, 2, T)
__IRON_INTEGER_FUNCTION(rotate, 2, T)
__IRON_INTEGER_FUNCTION(subsat, 2, T)

template <class A, class T = __iron::integer_t<1, A>>
constexpr T extract_bits(A x, uint offset, uint bits) {
  return __iron::each<T>([=](auto v) { return __iron::integers::extract_bits(v, offset, bits); },
                         T(x));
}

template <class A, class B, class T = __iron::integer_t<2, A, B>>
constexpr T insert_bits(A base, B insert, uint offset, uint bits) {
  return __iron::each<T>(
      [=](auto x, auto y) { return __iron::integers::insert_bits(x, y, offset, bits); }, T(base),
      T(insert));
}

}  // namespace metal
