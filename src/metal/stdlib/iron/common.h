// Interpolation, and the functions that integers and floating-point numbers share.
#pragma once

#include "maths.h"

namespace __iron {

// Like the maths functions, these make a float of a bfloat.
template <int Arity, class... A>
using ordered_t = conditional_t<__is_same(common_t<A...>, bfloat), float, number_t<Arity, A...>>;

// All ignore a NaN.
template <class T>
constexpr T least(T a, T b) {
  if constexpr (has_floats<T>) {
    return each_as_float<T, maths::fmin>(a, b);
  } else {
    return each<T>([](auto x, auto y) { return x < y ? x : y; }, a, b);
  }
}

template <class T>
constexpr T greatest(T a, T b) {
  if constexpr (has_floats<T>) {
    return each_as_float<T, maths::fmax>(a, b);
  } else {
    return each<T>([](auto x, auto y) { return x < y ? y : x; }, a, b);
  }
}

template <class T>
constexpr T least_of_3(T a, T b, T c) {
  return least(least(a, b), c);
}

template <class T>
constexpr T greatest_of_3(T a, T b, T c) {
  return greatest(greatest(a, b), c);
}

template <class T>
constexpr T median_of_3(T a, T b, T c) {
  return greatest(least(a, b), least(greatest(a, b), c));
}

template <class T>
constexpr T clamped(T x, T low, T high) {
  return each<T>(
      [](auto v, auto a, auto b) {
        return unspecified_if<__iron_reversed_clamp>(b < a, least(greatest(v, a), b));
      },
      x, low, high);
}

template <class T>
constexpr T magnitude(T a) {
  if constexpr (has_floats<T>) {
    return each_as_float<T, maths::fabs>(a);
  } else {
    return each<T>([](auto x) { return x < 0 ? 0u - metal::make_unsigned_t<decltype(+x)>(x) : x; },
                   a);
  }
}

}  // namespace __iron

namespace metal {

__IRON_REAL_FUNCTION(mix, 3)
__IRON_REAL_FUNCTION(saturate, 1)
__IRON_REAL_FUNCTION(sign, 1)
__IRON_REAL_FUNCTION(smoothstep, 3)
__IRON_REAL_FUNCTION(step, 2)

constexpr float abs(float x) { return __iron::maths::fabs(x); }
constexpr float min(float x, float y) { return __iron::maths::fmin(x, y); }
constexpr float max(float x, float y) { return __iron::maths::fmax(x, y); }
constexpr float clamp(float x, float low, float high) { return __iron::clamped(x, low, high); }

#define __IRON_ORDERED_FUNCTION(name, arity, implementation)      \
  template <class... A, class R = __iron::ordered_t<arity, A...>> \
  __IRON_OF_FLOATS __IRON_OF_INTEGERS constexpr R name(A... a) {  \
    return __iron::implementation<R>(__iron::convert<R>(a)...);   \
  }                                                               \
  __IRON_FAST_AND_PRECISE(metal::name)

__IRON_ORDERED_FUNCTION(abs, 1, magnitude)
__IRON_ORDERED_FUNCTION(min, 2, least)
__IRON_ORDERED_FUNCTION(max, 2, greatest)
__IRON_ORDERED_FUNCTION(min3, 3, least_of_3)
__IRON_ORDERED_FUNCTION(max3, 3, greatest_of_3)
__IRON_ORDERED_FUNCTION(median3, 3, median_of_3)
__IRON_ORDERED_FUNCTION(clamp, 3, clamped)

}  // namespace metal
