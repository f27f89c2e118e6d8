// numeric_limits.
#pragma once

#include "traits.h"

namespace __iron {

template <class T>
struct integer_limits {
  static constexpr bool is_specialized = true, is_integer = true, is_exact = true;
  static constexpr bool is_signed = __is_signed(T), is_bounded = true;
  static constexpr bool is_modulo = !is_signed && !__is_same(T, bool), is_iec559 = false;
  static constexpr bool has_infinity = false, has_quiet_NaN = false, has_signaling_NaN = false;
  static constexpr int radix = 2, digits = __is_same(T, bool) ? 1 : 8 * sizeof(T) - is_signed;
  static constexpr int digits10 = digits * 301 / 1000, max_digits10 = 0;
  static constexpr int min_exponent = 0, min_exponent10 = 0, max_exponent = 0, max_exponent10 = 0;

  static constexpr T max() { return T(~0ul >> (64 - digits)); }
  static constexpr T min() { return is_signed ? T(-max() - 1) : T(0); }
  static constexpr T lowest() { return min(); }
  static constexpr T epsilon() { return 0; }
  static constexpr T round_error() { return 0; }
  static constexpr T infinity() { return 0; }
  static constexpr T quiet_NaN() { return 0; }
  static constexpr T signaling_NaN() { return 0; }
  static constexpr T denorm_min() { return 0; }
};

template <class T>
struct float_limits {
  static constexpr bool is_specialized = true, is_integer = false, is_exact = false;
  static constexpr bool is_signed = true, is_bounded = true, is_modulo = false, is_iec559 = false;
  static constexpr bool has_infinity = true, has_quiet_NaN = true, has_signaling_NaN = true;
  static constexpr int radix = 2, digits = __is_same(T, float) ? 24 : __is_same(T, half) ? 11 : 8;
  static constexpr int digits10 = (digits - 1) * 301 / 1000, max_digits10 = digits * 301 / 1000 + 2;
  static constexpr int max_exponent = __is_same(T, half) ? 16 : 128;
  static constexpr int min_exponent = 3 - max_exponent;
  static constexpr int max_exponent10 = max_exponent * 301 / 1000;
  static constexpr int min_exponent10 = (min_exponent - 1) * 301 / 1000;

  static constexpr T max() { return from_bits(infinite - 1); }
  static constexpr T min() { return from_bits(1u << (digits - 1)); }
  static constexpr T lowest() { return -max(); }
  static constexpr T epsilon() { return T(1.0f / (1u << (digits - 1))); }
  static constexpr T round_error() { return T(0.5f); }
  static constexpr T infinity() { return from_bits(infinite); }
  static constexpr T quiet_NaN() { return from_bits(infinite | 1u << (digits - 2)); }
  static constexpr T signaling_NaN() { return from_bits(infinite | 1u << (digits - 3)); }
  static constexpr T denorm_min() { return from_bits(1); }

 private:
  static constexpr uint infinite = (2u * max_exponent - 1) << (digits - 1);

  static constexpr T from_bits(uint bits) {
    return as_type<T>(conditional_t<sizeof(T) == 2, ushort, uint>(bits));
  }
};

template <class T>
struct no_limits {
  static constexpr bool is_specialized = false, is_integer = false, is_signed = false;
  static constexpr bool has_infinity = false, has_quiet_NaN = false;

  static constexpr T max() { return T(); }
  static constexpr T min() { return T(); }
  static constexpr T lowest() { return T(); }
  static constexpr T epsilon() { return T(); }
  static constexpr T infinity() { return T(); }
  static constexpr T quiet_NaN() { return T(); }
};

template <class T>
using scalar_limits =
    conditional_t<__is_integral(T), integer_limits<T>,
                  conditional_t<__is_floating_point(T), float_limits<T>, no_limits<T>>>;

template <class V, class Scalar = scalar_limits<element_t<V>>>
struct vector_limits : Scalar {
  static constexpr V max() { return Scalar::max(); }
  static constexpr V min() { return Scalar::min(); }
  static constexpr V lowest() { return Scalar::lowest(); }
  static constexpr V epsilon() { return Scalar::epsilon(); }
  static constexpr V infinity() { return Scalar::infinity(); }
  static constexpr V quiet_NaN() { return Scalar::quiet_NaN(); }
};

}  // namespace __iron

namespace metal {

// An internal name of Apple's, which programs specialise.
template <class T, class = void>
struct _numeric_limits_impl
    : conditional_t<is_vec_v<T>, __iron::vector_limits<T>, __iron::scalar_limits<T>> {};

template <class T>
struct numeric_limits : _numeric_limits_impl<__iron::plain_t<T>> {};

}  // namespace metal
