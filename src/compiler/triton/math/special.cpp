// The error function's relatives, and the gamma function.
#include <cmath>
#include <numbers>

#include "compiler/triton/math/functions.h"

namespace iron::triton {
namespace {

using ir::Opcode;
using std::numbers::inv_sqrtpi;
using std::numbers::pi;
using std::numbers::sqrt2;

// `factor` is a power of two. What rounding takes from the square would grow in `exp`.
Number exp_of_square(const Number& value, double factor) {
  const Number x = value.abs()(Opcode::min, 100.0);
  const Number square = x(Opcode::fma, x, -0.0);
  return (square * factor)(Opcode::exp) * (1 + (x(Opcode::fma, x, -square) * factor));
}

// exp(x²) erfc(x) for x >= 0 is 2x/π times the integral of exp(-t²) / (t² + x²) over t > 0. With
// a term for its pole, the midpoint rule is within exp(-(π / step)²) of that.
Number scaled_tail(const Number& x) {
  const bool is_wide = x.dtype() == f64;
  const double step = is_wide ? 0.5 : 0.75;
  const Number reciprocal = 1 / x;
  Number sum = x.like(0);
  for (int k = is_wide ? 12 : 5; k >= 0; --k) {
    const double square = std::pow((k + 0.5) * step, 2);
    sum = sum + (2 * step / pi * std::exp(-square) / ((square * reciprocal) + x));
  }
  const Number pole = 2 * (x * x)(Opcode::exp) / (1 + (x * (2 * pi / step))(Opcode::exp));
  return sum + where(x < pi / step, pole, 0);
}

Number scaled_erfc(const Number& x) {
  const Number tail = scaled_tail(x.abs());
  return where(x < 0, (2 * exp_of_square(x, 1)) - tail, tail);
}

Number complementary_erf(const Number& x) {
  const Number tail = scaled_tail(x.abs()) * exp_of_square(x, -1);
  return where(x < 0, 2 - tail, tail);
}

Number normal_cdf(const Number& x) {
  const Number tail = 0.5 * scaled_tail(x.abs() / sqrt2) * exp_of_square(x, -0.5);
  return where(x > 0, 1 - tail, tail);
}

// Return the x with this erf, given also 1 - |erf|, which is the more exact where it is small.
// Newton's method starts from Winitzki's estimate.
Number invert_erf(const Number& erf, const Number& tail) {
  constexpr double a = 0.147;
  const Number log_tail = tail(Opcode::log);
  const Number w = log_tail + (2 - tail)(Opcode::log);
  const Number b = (2 / (pi * a)) + (w * 0.5);
  Number x = (((b * b) - (w / a))(Opcode::sqrt)-b)(Opcode::max, 0.0)(Opcode::sqrt);
  x = where(erf.abs() < 0.05, erf.abs() * (0.5 / inv_sqrtpi), x);
  for (int k = erf.dtype() == f64 ? 3 : 2; k > 0; --k) {
    const Number scaled = scaled_tail(x);
    const Number outer = (scaled(Opcode::log) - (x * x) - log_tail) * scaled;
    const Number inner = (erf.abs() - x(Opcode::erf)) * (x * x)(Opcode::exp);
    x = x + (where(tail < 0.5, outer, inner) * (0.5 / inv_sqrtpi));
  }
  return where(tail == 0, infinity, x)(Opcode::copysign, erf);
}

Number inverse_erfc(const Number& x) { return invert_erf(1 - x, where(x > 1, 2 - x, x)); }

// For x > 0, Γ(x) = √(2π) z^(z - 1/2) exp(series - z) / divisor, where z is x or x + 10.
struct Stirling {
  explicit Stirling(const Number& x)
      : z(where(x < shift, x + shift, x)), series(x.like(0)), divisor(x) {
    for (int k = 1; k < shift; ++k) divisor = divisor * (x + k);
    divisor = where(x < shift, divisor, 1);
    const Number inverse_square = 1 / (z * z);
    for (const double term :
         {1. / 156, -691. / 360360, 1. / 1188, -1. / 1680, 1. / 1260, -1. / 360, 1. / 12})
      series = (series * inverse_square) + term;
    series = series / z;
  }

  static constexpr int shift = 10;
  Number z;
  Number series;
  Number divisor;
};

// The power is taken in halves, as the whole overflows before the result does.
Number gamma_function(const Number& narrow) {
  const Number x = narrow.to(f64);
  const auto [z, series, divisor] = Stirling(x.abs());
  const Number half = z(Opcode::pow, (z * 0.5) - 0.25);
  const Number product =
      half * (-z)(Opcode::exp)*series(Opcode::exp) * std::sqrt(2 * pi) / divisor * half;
  const Number positive = where(z > 200, infinity, product);
  const Number sine = sin_pi(x);
  const Number reflected = where(sine == 0, not_a_number, -pi / (sine * x) / positive);
  return where(x == 0, 1 / x, where(x < 0, reflected, positive));
}

Number log_gamma(const Number& narrow) {
  const Number x = narrow.to(f64);
  const auto [z, series, divisor] = Stirling(x.abs());
  const Number positive = ((z - 0.5) * (z(Opcode::log) - 1)) +
                          (series + ((std::log(2 * pi) - 1) / 2)) - divisor(Opcode::log);
  const Number reflected = (pi / sin_pi(x).abs())(Opcode::log) - (-x)(Opcode::log)-positive;
  const Number finite = where((x == 1) | (x == 2), 0, where(x < 0, reflected, positive));
  return where(x.is_infinite(), infinity, finite);
}

}  // namespace

MathFunctions special_functions() {
  return {{"erfc", unary(complementary_erf)},
          {"erfcx", unary(scaled_erfc)},
          {"normcdf", unary(normal_cdf)},
          {"erfinv", unary([](Number x) { return invert_erf(x, 1 - x.abs()); })},
          {"erfcinv", unary(inverse_erfc)},
          {"normcdfinv", unary([](Number x) { return -sqrt2 * inverse_erfc(2 * x); })},
          {"tgamma", unary(gamma_function)},
          {"lgamma", unary(log_gamma)}};
}

}  // namespace iron::triton
