// Activation functions on traced values and tiles of f32.
#pragma once

#include <iron/kernels/activation.h>

#include <limits>
#include <numbers>

#include "plan/plan.h"

namespace iron::kernels {

/// Return `x`, or the least finite float for -infinity, so that a gate of 0 does not make it NaN
///
/// A NaN is replaced too, and comes through the gate.
template <class X>
X finite_below(const X& x) {
  return iron::max(x, std::numeric_limits<float>::lowest());
}

template <class X>
X sigmoid_of(const X& x) {
  return 1.0f / (1.0f + iron::exp(-x));
}

template <class X>
X silu_of(const X& x) {
  return finite_below(x) / (1.0f + iron::exp(-x));
}

template <class X>
X normal_cdf(const X& x) {
  return fma(iron::erf(x * (std::numbers::sqrt2_v<float> / 2)), 0.5f, 0.5f);
}

template <class X>
X gelu_of(const X& x) {
  return finite_below(x) * normal_cdf(x);
}

// (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel where `x` is negative. These give 2u.
inline constexpr double gelu_linear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
inline constexpr double gelu_cubic = gelu_linear * 0.044715;

template <class X>
X gelu_tanh_of(const X& x) {
  return finite_below(x) / (1.0f + iron::exp(x * fma(x * x, -gelu_cubic, -gelu_linear)));
}

inline Activation activation_in(const Constant<u32>& constant) {
  return static_cast<Activation>(constant.value_or(0));
}

template <class X>
X activate(Activation activation, const X& x) {
  switch (activation) {
    case Activation::none: return x;
    case Activation::relu: return select(x < 0, 0.0f, x);
    case Activation::silu: return silu_of(x);
    case Activation::gelu: return gelu_of(x);
    case Activation::gelu_tanh: return gelu_tanh_of(x);
    case Activation::sigmoid: return sigmoid_of(x);
    case Activation::tanh: return iron::tanh(x);
  }
  refuse("there is no such activation");
}

}  // namespace iron::kernels
