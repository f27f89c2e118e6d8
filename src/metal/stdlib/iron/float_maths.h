// Maths on single floats, from which the other types' is made.
#pragma once

#include "checked.h"

namespace __iron::maths {

constexpr float pi = 3.14159265359f;

#define __IRON_FROM_CLANG(name) \
  inline float name(float x) { return __builtin_##name##f(x); }

__IRON_FROM_CLANG(acos)
__IRON_FROM_CLANG(asin)
__IRON_FROM_CLANG(atan)
__IRON_FROM_CLANG(ceil)
__IRON_FROM_CLANG(cos)
__IRON_FROM_CLANG(cosh)
__IRON_FROM_CLANG(exp)
__IRON_FROM_CLANG(exp10)
__IRON_FROM_CLANG(exp2)
__IRON_FROM_CLANG(floor)
__IRON_FROM_CLANG(log)
__IRON_FROM_CLANG(log10)
__IRON_FROM_CLANG(log2)
__IRON_FROM_CLANG(rint)
__IRON_FROM_CLANG(round)
__IRON_FROM_CLANG(sin)
__IRON_FROM_CLANG(sinh)
__IRON_FROM_CLANG(sqrt)
__IRON_FROM_CLANG(tan)
__IRON_FROM_CLANG(tanh)
__IRON_FROM_CLANG(trunc)

inline float acosh(float x) { return __iron_acosh(x); }
inline float asinh(float x) { return __iron_asinh(x); }
inline float atanh(float x) { return __iron_atanh(x); }
inline float atan2(float y, float x) { return __builtin_atan2f(y, x); }
inline float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
inline float fmod(float x, float y) { return __builtin_fmodf(x, y); }
inline float pow(float x, float y) { return __builtin_powf(x, y); }
inline float rsqrt(float x) { return 1.0f / sqrt(x); }

constexpr float copysign(float x, float y) { return __builtin_copysignf(x, y); }
constexpr float divide(float x, float y) { return x / y; }
constexpr float fabs(float x) { return __builtin_fabsf(x); }
constexpr float fmax(float x, float y) { return __builtin_fmaxf(x, y); }
constexpr float fmin(float x, float y) { return __builtin_fminf(x, y); }
constexpr float fmax3(float x, float y, float z) { return fmax(fmax(x, y), z); }
constexpr float fmin3(float x, float y, float z) { return fmin(fmin(x, y), z); }
constexpr float fmedian3(float x, float y, float z) {
  return fmax(fmin(x, y), fmin(fmax(x, y), z));
}

// A value chosen by the caller, without the branch that `?:` makes of operands with calls in them.
constexpr float pick(bool first, float a, float b) { return first ? a : b; }

constexpr float fdim(float x, float y) { return pick(x <= y, 0.0f, x - y); }

// Unlike pow, it is exp2(y * log2(x)) in its special cases too.
inline float powr(float x, float y) {
  const bool no_limit =
      ((y == 0) & ((x == 0) | __builtin_isinf(x))) | ((x == 1) & bool(__builtin_isinf(y)));
  return pick(!(x >= 0) | __builtin_isunordered(y, y) | no_limit, __builtin_nanf(""),
              pow(fabs(x), y));
}

// The argument is reduced before it is multiplied by pi, so that whole and half turns are exact.
inline float turns_from_even(float x) { return fabs(x - 2.0f * rint(0.5f * x)); }

inline float cospi(float x) { return sin(pi * (0.5f - turns_from_even(x))); }

inline float sinpi(float x) {
  const float turns = x - 2.0f * rint(0.5f * x);
  const float size = sin(pi * fmin(fabs(turns), 1.0f - fabs(turns)));
  return copysign(size, pick(size == 0, x, turns));
}

inline float tanpi(float x) { return sinpi(x) / cospi(x); }

constexpr float saturate(float x) { return fmin(fmax(x, 0.0f), 1.0f); }
constexpr float mix(float x, float y, float a) { return x + (y - x) * a; }
constexpr float step(float edge, float x) { return x < edge ? 0.0f : 1.0f; }
constexpr float sign(float x) {
  return pick(__builtin_isunordered(x, x), 0.0f, copysign(float(x != 0), x));
}

constexpr float smoothstep(float low, float high, float x) {
  const float t = saturate((x - low) / (high - low));
  return t * t * (3.0f - 2.0f * t);
}

// The specification defines these by formulas, which fail where the functions themselves do not.
namespace fast {

inline float tanh(float x) { return unspecified_if<__iron_fast_tanh>(x > 44.36f, maths::tanh(x)); }

inline float through_exp(float x, float exact) {
  return unspecified_if<__iron_fast_hyperbolic>((fabs(x) > 88.72f) & (fabs(x) < 89.41f), exact);
}
inline float sinh(float x) { return through_exp(x, maths::sinh(x)); }
inline float cosh(float x) { return through_exp(x, maths::cosh(x)); }

inline float asinh(float x) {
  return unspecified_if<__iron_fast_hyperbolic>((x >= 0x1p64f) | (x <= -0x1p12f), maths::asinh(x));
}
inline float acosh(float x) {
  return unspecified_if<__iron_fast_hyperbolic>(x >= 0x1p64f, maths::acosh(x));
}

// Compilers make a product of a square, and much code that works relies on it.
inline float pow(float x, float y) {
  return unspecified_if<__iron_fast_pow>(((x < 0) & (y != 2)) | ((x == 0) & (y == 0)),
                                         maths::pow(x, y));
}

inline float atan2(float y, float x) {
  return unspecified_if<__iron_fast_atan2>((x == 0) & (y == 0), maths::atan2(y, x));
}

}  // namespace fast

// What a float gets from a name with no namespace.
#ifdef __IRON_MAY_BE_FAST__
namespace usual = fast;
#else
namespace usual = maths;
#endif

}  // namespace __iron::maths
