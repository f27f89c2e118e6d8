// libdevice's elementary functions, each computed in its operands' dtype.
#include <cmath>
#include <numbers>

#include "compiler/triton/math/functions.h"
#include "compiler/triton/math/rounding.h"

namespace iron::triton {
namespace {

using ir::Opcode;

constexpr double huge = 1e9;  // Beside its square, 1 is lost.

Number integer_power(const Number& base, const Number& exponent) {
  const ir::Function& function = base.builder().target();
  const std::int64_t known =
      function.is_constant(exponent.id()) ? sign_extend(i32, function.bits(exponent.id())) : -1;
  if (known < 0 || known > 8) {
    const Number size = base.abs()(Opcode::pow, exponent.to(base.dtype()));
    return where((exponent & 1) != 0, size(Opcode::copysign, base), size);
  }
  Number result = base.like(1);
  Number square = base;
  for (std::int64_t rest = known; rest > 0; rest /= 2, square = square * square) {
    if (rest % 2 != 0) result = result * square;
  }
  return result;
}

Number inverse_sinh(const Number& x) {
  const Number a = x.abs();
  const Number moderate = (a + (a * a / (1 + (1 + (a * a))(Opcode::sqrt))))(Opcode::log1p);
  return where(a > huge, a(Opcode::log) + std::numbers::ln2, moderate)(Opcode::copysign, x);
}

Number inverse_cosh(const Number& x) {
  const Number t = x - 1;
  const Number moderate = (t + (t * (t + 2))(Opcode::sqrt))(Opcode::log1p);
  return where(x > huge, x(Opcode::log) + std::numbers::ln2, where(x < 1, not_a_number, moderate));
}

Number inverse_tanh(const Number& x) {
  return (0.5 * (2 * x.abs() / (1 - x.abs()))(Opcode::log1p))(Opcode::copysign, x);
}

// A step of Newton's makes up for the rounding of a third.
Number cube_root(const Number& x) {
  const Number guess = x.abs()(Opcode::pow, 1.0 / 3)(Opcode::copysign, x);
  return where(x.is_finite() & (x != 0), guess + (((x / (guess * guess)) - guess) / 3), x);
}

Number cos_pi(const Number& x) {
  const Number folded = (x - (2 * (x * 0.5)(Opcode::rint))).abs();
  return where(folded < 0.25, (folded * std::numbers::pi)(Opcode::cos), sin_pi(0.5 - folded));
}

// Scaling by the greatest keeps the squares from overflowing.
MathFunction length_of(std::size_t operands, bool is_reciprocal) {
  return {operands, [=](const Numbers& x) {
            Number greatest = x[0].like(0);
            for (const Number& side : x) greatest = greatest(Opcode::max, side.abs());
            const Number scale = where(greatest == 0, 1, greatest);
            Number sum = scale.like(0);
            for (const Number& side : x) sum = sum + ((side / scale) * (side / scale));
            const Number root = where(scale.is_infinite(), 1, sum(Opcode::sqrt));
            return is_reciprocal ? 1 / root / scale : root * scale;
          }};
}

// No one factor spans the range, and only the last may round: so those before it stay normal.
Number scale_by_power_of_two(const Number& x, const Number& exponent) {
  const FloatFormat format = float_format(x.dtype());
  const int lowest = 1 - format.bias;
  const auto factor = [&](const Number& n) {
    return ((n + format.bias).to(x.bits().dtype()) << format.fraction_bits).bits_as(x.dtype());
  };
  Number result = x;
  Number rest = exponent;
  for (int k = 0; k < 2; ++k) {
    const Number down = where(rest < lowest, rest.like(1.0 + lowest + format.fraction_bits), 0);
    const Number step = where(rest > format.bias, format.bias, down);
    result = result * factor(step);
    rest = rest - step;
  }
  return result * factor(rest(Opcode::max, lowest)(Opcode::min, format.bias));
}

// Of a finite number other than zero.
Number exponent_of(const Number& x) {
  const FloatFormat format = float_format(x.dtype());
  const Number bits = x.abs().bits();
  const Number field = (bits >> format.fraction_bits).to(i32);
  const Number subnormal =
      (bit_width(x.dtype()) - format.fraction_bits) - bits(Opcode::clz).to(i32);
  return where(field == 0, subnormal, field) - format.bias;
}

Number integer_exponent(const Number& x) {
  return where(x.is_infinite(), INT32_MAX, where(x.abs() > 0, exponent_of(x), INT32_MIN));
}

Number float_exponent(const Number& x) {
  return where(x == 0, -infinity, where(x.is_finite(), exponent_of(x).to(x.dtype()), x.abs()));
}

Number next_after(const Number& x, const Number& toward) {
  return where(x.is_nan() | toward.is_nan(), not_a_number,
               where(x == toward, toward, neighbour(x, toward > x)));
}

// What is left of twice the divisor shows whether the quotient is odd, which settles a tie.
Number nearest_remainder(const Number& x, const Number& y) {
  const Number divisor = y.abs();
  const Number of_twice = x.abs()(Opcode::fmod, divisor + divisor);
  const Number is_odd = of_twice >= divisor;
  const Number rest = where(is_odd, of_twice - divisor, of_twice);
  const Number goes_up = (rest > divisor - rest) | (is_odd & (rest == divisor - rest));
  return where(goes_up, rest - divisor, rest) * x.like(1)(Opcode::copysign, x);
}

MathFunction applying(Opcode code) {
  return {ir::info(code).operands, [=](const Numbers& x) {
            ir::Values ids;
            for (const Number& operand : x) ids.push_back(operand.id());
            return Number(x[0].builder(), x[0].builder().apply(code, ids));
          }};
}

}  // namespace

Number sin_pi(const Number& x) {
  const Number whole = x(Opcode::rint);
  const Number sine = ((x - whole) * std::numbers::pi)(Opcode::sin);
  const Number is_odd = (whole * 0.5)(Opcode::floor) != whole * 0.5;
  return where(x == whole, x * 0, where(is_odd, -sine, sine));
}

MathFunctions elementary_functions() {
  using enum Opcode;
  MathFunctions all{{"fabs", applying(abs)},
                    {"fmin", applying(min)},
                    {"fmax", applying(max)},
                    {"nearbyint", applying(rint)},
                    {"llrint", applying(rint)},
                    {"llround", applying(round)},
                    {"powi", binary(integer_power)},
                    {"exp10", unary([](Number x) { return x.like(10)(pow, x); })},
                    {"asinh", unary(inverse_sinh)},
                    {"acosh", unary(inverse_cosh)},
                    {"atanh", unary(inverse_tanh)},
                    {"cbrt", unary(cube_root)},
                    {"rcbrt", unary([](Number x) { return 1 / cube_root(x); })},
                    {"sinpi", unary(sin_pi)},
                    {"cospi", unary(cos_pi)},
                    {"hypot", length_of(2, false)},
                    {"rhypot", length_of(2, true)},
                    {"norm3d", length_of(3, false)},
                    {"rnorm3d", length_of(3, true)},
                    {"norm4d", length_of(4, false)},
                    {"rnorm4d", length_of(4, true)},
                    {"ldexp", binary(scale_by_power_of_two)},
                    {"scalbn", binary(scale_by_power_of_two)},
                    {"ilogb", unary(integer_exponent)},
                    {"logb", unary(float_exponent)},
                    {"nextafter", binary(next_after)},
                    {"remainder", binary(nearest_remainder)},
                    {"fdim", binary([](Number a, Number b) { return where(a <= b, 0, a - b); })}};
  for (const Opcode code : {sqrt, rsqrt, floor, ceil,  trunc, rint, round, exp,  exp2,    expm1,
                            log,  log2,  log10, log1p, pow,   sin,  cos,   tan,  asin,    acos,
                            atan, atan2, sinh,  cosh,  tanh,  erf,  fma,   fmod, copysign})
    all[std::string(ir::info(code).name)] = applying(code);
  return all;
}

}  // namespace iron::triton
