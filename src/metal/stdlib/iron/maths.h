// The maths functions, in `metal`, `metal::fast` and `metal::precise`. All three compute precisely.
#pragma once

#include "float_maths.h"
#include "limits.h"
#include "vector_operators.h"

#define __IRON_FAST_AND_PRECISE(...) \
  namespace fast {                   \
  using __VA_ARGS__;                 \
  }                                  \
  namespace precise {                \
  using __VA_ARGS__;                 \
  }

// The float function itself is an overload too, for classes that convert to float.
#define __IRON_SINGLE_FUNCTION(name, arity, from)                \
  using __iron::from::name;                                      \
  template <class... A, class R = __iron::single_t<arity, A...>> \
  constexpr R name(A... a) {                                     \
    return __iron::each_as_float<R, __iron::from::name>(a...);   \
  }

#define __IRON_USUAL_FUNCTION(name, arity, from)                                              \
  using __iron::from::name;                                                                   \
  template <class... A, class R = __iron::real_t<arity, A...>>                                \
  __IRON_OF_FLOATS constexpr R name(A... a) {                                                 \
    return __iron::each_as_float<R, sizeof(__iron::element_t<R>) == 4 ? __iron::from::name    \
                                                                      : __iron::maths::name>( \
        a...);                                                                                \
  }                                                                                           \
  namespace precise {                                                                         \
  __IRON_SINGLE_FUNCTION(name, arity, maths)                                                  \
  }

#define __IRON_REAL_FUNCTION(name, arity)   \
  __IRON_USUAL_FUNCTION(name, arity, maths) \
  namespace fast {                          \
  using precise::name;                      \
  }

#define __IRON_FUNCTION_WITH_FAST_FORMULA(name, arity) \
  __IRON_USUAL_FUNCTION(name, arity, maths::usual)     \
  namespace fast {                                     \
  __IRON_SINGLE_FUNCTION(name, arity, maths::fast)     \
  }

namespace __iron {

template <class T>
using bits_t = conditional_t<sizeof(T) == 2, ushort, uint>;

template <class T>
constexpr T next_after(T x, T y) {
  using Bits = bits_t<T>;
  const Bits away_from_zero = (x < y) == (x > T(0)) ? 1 : -1;
  const T moved = as_type<T>(Bits(as_type<Bits>(x) + away_from_zero));
  const T least = metal::numeric_limits<T>::denorm_min(), from_zero = y < T(0) ? -least : least;
  return __builtin_isunordered(float(x), float(y)) ? x + y
         : x == y                                  ? y
         : x == T(0)                               ? from_zero
                                                   : moved;
}

// Never 1, to which the fraction of a tiny negative number would round.
template <class T>
T fraction(T x) {
  const float below_one = 1.0f - float(metal::numeric_limits<T>::epsilon()) / 2;
  const float part = float(x) - maths::floor(float(x));
  const float finite = maths::pick(part > below_one, below_one, part);
  return T(maths::pick(__builtin_isinf(float(x)), 0.0f, finite));
}

// Of frexp: 0 for zero, infinity and NaN.
inline int exponent_of(float x) {
  const bool subnormal = maths::fabs(x) < 0x1p-126f;
  const int field = as_type<uint>(maths::pick(subnormal, x * 0x1p24f, x)) >> 23 & 255;
  return field % 255 == 0 ? 0 : field - (subnormal ? 150 : 126);
}

inline int integer_logarithm(float x) {
  const int exponent = exponent_of(x) - 1, most = __INT_MAX__;
  return !(maths::fabs(x) > 0) ? -most - 1 : __builtin_isinf(x) ? most : exponent;
}

}  // namespace __iron

namespace metal {

__IRON_REAL_FUNCTION(acos, 1)
__IRON_FUNCTION_WITH_FAST_FORMULA(acosh, 1)
__IRON_REAL_FUNCTION(asin, 1)
__IRON_FUNCTION_WITH_FAST_FORMULA(asinh, 1)
__IRON_REAL_FUNCTION(atan, 1)
__IRON_REAL_FUNCTION(atanh, 1)
__IRON_FUNCTION_WITH_FAST_FORMULA(atan2, 2)
__IRON_REAL_FUNCTION(ceil, 1)
__IRON_REAL_FUNCTION(copysign, 2)
__IRON_REAL_FUNCTION(cos, 1)
__IRON_FUNCTION_WITH_FAST_FORMULA(cosh, 1)
__IRON_REAL_FUNCTION(cospi, 1)
__IRON_REAL_FUNCTION(divide, 2)
__IRON_REAL_FUNCTION(exp, 1)
__IRON_REAL_FUNCTION(exp10, 1)
__IRON_REAL_FUNCTION(exp2, 1)
__IRON_REAL_FUNCTION(fabs, 1)
__IRON_REAL_FUNCTION(fdim, 2)
__IRON_REAL_FUNCTION(floor, 1)
__IRON_REAL_FUNCTION(fma, 3)
__IRON_REAL_FUNCTION(fmax, 2)
__IRON_REAL_FUNCTION(fmax3, 3)
__IRON_REAL_FUNCTION(fmedian3, 3)
__IRON_REAL_FUNCTION(fmin, 2)
__IRON_REAL_FUNCTION(fmin3, 3)
__IRON_REAL_FUNCTION(fmod, 2)
__IRON_REAL_FUNCTION(log, 1)
__IRON_REAL_FUNCTION(log10, 1)
__IRON_REAL_FUNCTION(log2, 1)
__IRON_FUNCTION_WITH_FAST_FORMULA(pow, 2)
__IRON_REAL_FUNCTION(powr, 2)
__IRON_REAL_FUNCTION(rint, 1)
__IRON_REAL_FUNCTION(round, 1)
__IRON_REAL_FUNCTION(rsqrt, 1)
__IRON_REAL_FUNCTION(sin, 1)
__IRON_FUNCTION_WITH_FAST_FORMULA(sinh, 1)
__IRON_REAL_FUNCTION(sinpi, 1)
__IRON_REAL_FUNCTION(sqrt, 1)
__IRON_REAL_FUNCTION(tan, 1)
__IRON_FUNCTION_WITH_FAST_FORMULA(tanh, 1)
__IRON_REAL_FUNCTION(tanpi, 1)
__IRON_REAL_FUNCTION(trunc, 1)

template <class... A, class R = __iron::real_t<1, A...>>
R fract(A... x) {
  return __iron::each<R>([](auto v) { return __iron::fraction(v); }, R(x)...);
}

template <class... A, class R = __iron::real_t<2, A...>>
constexpr R nextafter(A... a) {
  return __iron::each<R>([](auto x, auto y) { return __iron::next_after(x, y); },
                         __iron::convert<R>(a)...);
}

template <class T, class R = __iron::with_element_t<__iron::real_t<1, T>, int>>
R ilogb(T x) {
  return __iron::each<R>([](auto v) { return __iron::integer_logarithm(float(v)); }, x);
}

template <class T, class R = __iron::real_t<1, T>>
R ldexp(T x, __iron::with_element_t<R, int> exponent) {
  return __iron::each<R>([](auto v, int k) { return __builtin_ldexpf(float(v), k); }, x, exponent);
}

template <class T, class R = __iron::real_t<1, T>>
R frexp(T x, __iron::with_element_t<R, int>& exponent) {
  using Exponent = __iron::with_element_t<R, int>;
  exponent = __iron::each<Exponent>([](auto v) { return __iron::exponent_of(float(v)); }, x);
  return metal::ldexp(x, -exponent);
}

template <class T, class = __iron::real_t<1, T>>
T modf(__iron::same_t<T> x, T& whole) {
  whole = T(metal::trunc(x));
  const auto rest = [](float v, float w) {
    return __iron::maths::copysign(__iron::maths::pick(v == w, 0.0f, v - w), v);
  };
  return __iron::each<T>(rest, x, whole);
}

template <class T, class = __iron::real_t<1, T>>
T sincos(__iron::same_t<T> x, T& cosine) {
  cosine = T(metal::cos(x));
  return T(metal::sin(x));
}

__IRON_FAST_AND_PRECISE(metal::fract, metal::nextafter, metal::ilogb, metal::ldexp, metal::frexp,
                        metal::modf, metal::sincos)

}  // namespace metal
