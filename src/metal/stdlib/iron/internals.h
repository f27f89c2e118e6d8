// Names that are internal to Apple's library, but that well-known programs use.
#pragma once

#include "common.h"
#include "simdgroup.h"

#define METAL_FUNC inline __attribute__((__always_inline__))
#define METAL_INTERNAL METAL_FUNC

#define __METAL_PRECISE_MATH__ 0
#define __METAL_MAYBE_FAST_MATH__ __METAL_PRECISE_MATH__
#ifndef __METAL_FAST_MATH__
#define __METAL_FAST_MATH__ 0
#endif

namespace metal {

template <class... Conditions>
using _conjunction = conjunction<Conditions...>;
template <class... Conditions>
using _disjunction = disjunction<Conditions...>;

template <class T>
struct __is_valid_simdgroup_type : bool_constant<__iron::fits_lane<T>> {};

template <class T>
struct _fp_encoding_traits {
  using encoding_type = __iron::bits_t<T>;
  static constexpr encoding_type sign_mask = encoding_type(1) << (8 * sizeof(T) - 1);
  static constexpr encoding_type inf_mask = as_type<encoding_type>(numeric_limits<T>::infinity());
};

}  // namespace metal

// The maths builtins end with an argument that chooses between fast and precise.
#define __IRON_BUILTIN_1(name)     \
  template <class T>               \
  T __metal_##name(T x, int = 0) { \
    return metal::name(x);         \
  }
#define __IRON_BUILTIN_2(name)          \
  template <class T>                    \
  T __metal_##name(T x, T y, int = 0) { \
    return metal::name(x, y);           \
  }
#define __IRON_BUILTIN_3(name)               \
  template <class T>                         \
  T __metal_##name(T x, T y, T z, int = 0) { \
    return metal::name(x, y, z);             \
  }
#define __IRON_SIMD_BUILTIN(name)             \
  template <class T, class... A>              \
  T __metal_simd_##name(T data, A... rest) {  \
    return metal::simd_##name(data, rest...); \
  }

__IRON_BUILTIN_1(acos)
__IRON_BUILTIN_1(acosh)
__IRON_BUILTIN_1(asin)
__IRON_BUILTIN_1(asinh)
__IRON_BUILTIN_1(atan)
__IRON_BUILTIN_1(atanh)
__IRON_BUILTIN_1(ceil)
__IRON_BUILTIN_1(cos)
__IRON_BUILTIN_1(cosh)
__IRON_BUILTIN_1(cospi)
__IRON_BUILTIN_1(exp)
__IRON_BUILTIN_1(exp10)
__IRON_BUILTIN_1(exp2)
__IRON_BUILTIN_1(fabs)
__IRON_BUILTIN_1(floor)
__IRON_BUILTIN_1(fract)
__IRON_BUILTIN_1(log)
__IRON_BUILTIN_1(log10)
__IRON_BUILTIN_1(log2)
__IRON_BUILTIN_1(rint)
__IRON_BUILTIN_1(round)
__IRON_BUILTIN_1(rsqrt)
__IRON_BUILTIN_1(sin)
__IRON_BUILTIN_1(sinh)
__IRON_BUILTIN_1(sinpi)
__IRON_BUILTIN_1(sqrt)
__IRON_BUILTIN_1(tan)
__IRON_BUILTIN_1(tanh)
__IRON_BUILTIN_1(tanpi)
__IRON_BUILTIN_1(trunc)
__IRON_BUILTIN_2(atan2)
__IRON_BUILTIN_2(copysign)
__IRON_BUILTIN_2(divide)
__IRON_BUILTIN_2(fmax)
__IRON_BUILTIN_2(fmin)
__IRON_BUILTIN_2(fmod)
__IRON_BUILTIN_2(nextafter)
__IRON_BUILTIN_2(pow)
__IRON_BUILTIN_2(powr)
__IRON_BUILTIN_3(fma)
__IRON_BUILTIN_3(fmax3)
__IRON_BUILTIN_3(fmedian3)
__IRON_BUILTIN_3(fmin3)

__IRON_SIMD_BUILTIN(broadcast)
__IRON_SIMD_BUILTIN(max)
__IRON_SIMD_BUILTIN(min)
__IRON_SIMD_BUILTIN(prefix_exclusive_product)
__IRON_SIMD_BUILTIN(prefix_exclusive_sum)
__IRON_SIMD_BUILTIN(prefix_inclusive_product)
__IRON_SIMD_BUILTIN(prefix_inclusive_sum)
__IRON_SIMD_BUILTIN(product)
__IRON_SIMD_BUILTIN(shuffle)
__IRON_SIMD_BUILTIN(shuffle_and_fill_down)
__IRON_SIMD_BUILTIN(shuffle_and_fill_up)
__IRON_SIMD_BUILTIN(shuffle_down)
__IRON_SIMD_BUILTIN(shuffle_rotate_down)
__IRON_SIMD_BUILTIN(shuffle_rotate_up)
__IRON_SIMD_BUILTIN(shuffle_up)
__IRON_SIMD_BUILTIN(shuffle_xor)
__IRON_SIMD_BUILTIN(sum)

// Unlike simd_xor, it takes floats too.
template <class T>
T __metal_simd_xor(T data) {
  using Bits = metal::conditional_t<__is_floating_point(T), __iron::bits_t<T>, T>;
  return as_type<T>(metal::simd_xor(as_type<Bits>(data)));
}

template <class T>
T __metal_frexp(T x, int* exponent) {
  return metal::frexp(x, *exponent);
}

template <class T>
T __metal_ldexp(T x, int exponent, int = 0) {
  return metal::ldexp(x, exponent);
}

template <class T>
T __metal_get_thread_index_in_simdgroup(T) {
  return __iron_lane_index();
}

template <class T>
constexpr T __metal_get_simdgroup_size(T) {
  return 32;
}
