// The functions of NVIDIA's libdevice, as formulas that any device can compute.
#pragma once

#include <functional>
#include <map>

#include "compiler/triton/math/number.h"

namespace iron::triton {

struct MathFunction {
  std::size_t operands;
  std::function<Number(const Numbers&)> compute;  ///< The caller converts the result
  bool needs_floats = false;                      ///< Whether the first operand must be one
};

/// By name, without `__nv_`
using MathFunctions = std::map<std::string, MathFunction, std::less<>>;

/// Return null for a symbol that Iron lacks
const MathFunction* find_libdevice_function(std::string_view symbol);

template <typename Formula>
MathFunction unary(Formula formula) {
  return {1, [=](const Numbers& x) { return formula(x[0]); }};
}

template <typename Formula>
MathFunction binary(Formula formula) {
  return {2, [=](const Numbers& x) { return formula(x[0], x[1]); }};
}

/// These take f64, or f32 if `f` is added to the name
MathFunctions elementary_functions();
MathFunctions special_functions();
MathFunctions bessel_functions();

MathFunctions integer_functions();

Number sin_pi(const Number& x);

}  // namespace iron::triton
