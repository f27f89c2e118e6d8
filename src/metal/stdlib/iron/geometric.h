// The geometric functions.
#pragma once

#include "maths.h"

namespace __iron {

// Sums of products are made in single precision, and rounded once.
template <class T>
constexpr with_element_t<T, float> widened(T v) {
  return with_element_t<T, float>(v);
}

template <class T>
constexpr float dot_product(T a, T b) {
  return fold([](float x, float y) { return x + y; }, widened(a) * widened(b));
}

}  // namespace __iron

namespace metal {

template <class A, class B, class T = __iron::real_t<2, A, B>>
constexpr __iron::element_t<T> dot(A x, B y) {
  return __iron::dot_product<T>(x, y);
}

template <class A, class B, class T = __iron::real_t<2, A, B>,
          enable_if_t<__iron::length_of<T> == 3, int> = 0>
constexpr T cross(A x, B y) {
  const auto a = __iron::widened<T>(x), b = __iron::widened<T>(y);
  return T(a.yzx * b.zxy - a.zxy * b.yzx);
}

template <class A, class T = __iron::real_t<1, A>>
constexpr __iron::element_t<T> length_squared(A x) {
  return __iron::dot_product<T>(x, x);
}

template <class A, class T = __iron::real_t<1, A>>
__iron::element_t<T> length(A x) {
  return __iron::maths::sqrt(__iron::dot_product<T>(x, x));
}

template <class A, class B, class T = __iron::real_t<2, A, B>>
constexpr __iron::element_t<T> distance_squared(A x, B y) {
  return metal::length_squared(T(x) - T(y));
}

template <class A, class B, class T = __iron::real_t<2, A, B>>
__iron::element_t<T> distance(A x, B y) {
  return metal::length(T(x) - T(y));
}

template <class A, class T = __iron::real_t<1, A>>
T normalize(A x) {
  const auto wide = __iron::widened<T>(x);
  return T(wide / metal::length(wide));
}

template <class A, class B, class C, class T = __iron::real_t<3, A, B, C>>
constexpr T faceforward(A normal, B incident, C reference) {
  return T(normal) * (__iron::dot_product<T>(reference, incident) < 0 ? 1 : -1);
}

template <class A, class B, class T = __iron::real_t<2, A, B>>
constexpr T reflect(A incident, B normal) {
  const auto i = __iron::widened<T>(incident), n = __iron::widened<T>(normal);
  return T(i - n * (2 * metal::dot(n, i) / metal::dot(n, n)));
}

// Zero under total internal reflection.
template <class A, class B, class T = __iron::real_t<2, A, B>>
T refract(A incident, B normal, float eta) {
  const float cosine = __iron::dot_product<T>(normal, incident);
  const float k = 1 - eta * eta * (1 - cosine * cosine);
  const auto ray = eta * __iron::widened<T>(incident) -
                   (eta * cosine + __iron::maths::sqrt(k)) * __iron::widened<T>(normal);
  return __iron::each<T>([=](float x) { return k < 0 ? 0.0f : x; }, ray);
}

__IRON_FAST_AND_PRECISE(metal::length, metal::length_squared, metal::distance,
                        metal::distance_squared, metal::normalize)

}  // namespace metal
