// Tests of floating-point numbers, and functions of Boolean vectors.
#pragma once

#include "limits.h"
#include "vector_operators.h"

namespace metal {

#define __IRON_CLASSIFIER(name, test)                                                         \
  constexpr bool name(float x) { return test; }                                               \
  template <class... A, class T = __iron::real_t<1, A...>>                                    \
  constexpr __iron::with_element_t<T, bool> name(A... a) {                                    \
    return __iron::each<__iron::with_element_t<T, bool>>([](auto x) -> bool { return test; }, \
                                                         T(a)...);                            \
  }

__IRON_CLASSIFIER(isnan, x != x)
__IRON_CLASSIFIER(isinf, __builtin_fabsf(x) == __builtin_inff())
__IRON_CLASSIFIER(isfinite, (x == x) & (__builtin_fabsf(x) < __builtin_inff()))
__IRON_CLASSIFIER(isnormal, (__builtin_fabsf(x) < __builtin_inff()) &
                                (__builtin_fabsf(x) >= numeric_limits<decltype(x)>::min()))
__IRON_CLASSIFIER(signbit, __builtin_bit_cast(int, float(x)) < 0)

template <class A, class B, class T = __iron::real_t<2, A, B>>
constexpr __iron::with_element_t<T, bool> isunordered(A x, B y) {
  return isnan(__iron::convert<T>(x)) | isnan(__iron::convert<T>(y));
}

template <class A, class B, class T = __iron::real_t<2, A, B>>
constexpr __iron::with_element_t<T, bool> isordered(A x, B y) {
  return !isunordered(x, y);
}

constexpr bool all(bool x) { return x; }
constexpr bool any(bool x) { return x; }

template <size_t N, bool Packed>
constexpr bool all(__iron::vector<bool[N], Packed> v) {
  return __iron::fold([](bool a, bool b) { return a & b; }, v);
}

template <size_t N, bool Packed>
constexpr bool any(__iron::vector<bool[N], Packed> v) {
  return __iron::fold([](bool a, bool b) { return a | b; }, v);
}

template <class A, class B, class T = __iron::number_t<2, A, B>>
constexpr T select(A if_false, B if_true, bool condition) {
  const T a = __iron::convert<T>(if_false), b = __iron::convert<T>(if_true);
  return __iron::each<T>([=](auto x, auto y) { return condition ? y : x; }, a, b);
}

template <class A, class B, size_t N, bool Packed,
          class T = vec<__iron::element_t<__iron::number_t<2, A, B>>, N>>
constexpr T select(A if_false, B if_true, __iron::vector<bool[N], Packed> condition) {
  return __iron::each<T>([](auto x, auto y, bool c) { return c ? y : x; }, T(if_false), T(if_true),
                         condition);
}

}  // namespace metal
