#include "compiler/triton/math/rounding.h"

#include <cmath>

namespace iron::triton {
namespace {

using ir::Opcode;

Number corrected(const Number& nearest, const Number& is_too_low, const Number& is_too_high,
                 Rounding rounding) {
  if (rounding == Rounding::up) return where(is_too_low, neighbour(nearest, is_too_low), nearest);
  if (rounding == Rounding::down)
    return where(is_too_high, neighbour(nearest, ~is_too_high), nearest);
  const Number is_negative = nearest.has_sign_bit();
  const Number is_too_far = (is_negative & is_too_low) | (~is_negative & is_too_high);
  return (nearest.bits() - is_too_far.to(nearest.bits().dtype())).bits_as(nearest.dtype());
}

// What rounding took from `sum`, by Knuth's TwoSum.
Number error_of_sum(const Number& a, const Number& b, const Number& sum) {
  const Number b_part = sum - a;
  return (a - (sum - b_part)) + (b - b_part);
}

// Unlike a multiply, this cannot fuse with an add that follows.
Number unfused_product(const Number& a, const Number& b) { return a(Opcode::fma, b, -0.0); }

// By Boldo and Muller's ErrFma.
Number error_of_fma(const Numbers& x, const Number& result) {
  const Number high = unfused_product(x[0], x[1]);
  const Number low = x[0](Opcode::fma, x[1], -high);
  const Number inner = x[2] + low;
  const Number outer = high + inner;
  return ((outer - result) + error_of_sum(high, inner, outer)) + error_of_sum(x[2], low, inner);
}

// Return a number with the sign of the exact result less the rounded one. All are f64.
Number error_of(Opcode code, const Numbers& x, const Number& result) {
  if (code == Opcode::fma) return error_of_fma(x, result);
  if (code == Opcode::mul) return x[0](Opcode::fma, x[1], -result);
  if (code == Opcode::sqrt) return result(Opcode::fma, -result, x[0]);
  if (code == Opcode::div)
    return result(Opcode::fma, -x[1], x[0]) * x[1].like(1)(Opcode::copysign, x[1]);
  const Number sum = x[0] + x[1];
  return (sum - result) + error_of_sum(x[0], x[1], sum);
}

Number nearest_result(Opcode code, const Numbers& x) {
  if (code == Opcode::sqrt) return x[0](code);
  if (code == Opcode::div) return x[0] / x[1];
  if (code == Opcode::mul) return unfused_product(x[0], x[1]);
  return code == Opcode::add ? x[0](Opcode::fma, 1.0, x[1]) : x[0](code, x[1], x[2]);
}

}  // namespace

Number neighbour(const Number& value, const Number& is_above) {
  const Number bits = value.bits();
  const Number least = where(is_above, 1, bits.with_bits(sign_bit(value.dtype()) + 1));
  const Number next = where(is_above ^ value.has_sign_bit(), bits + 1, bits - 1);
  return where((bits << 1) == 0, least, next).bits_as(value.dtype());
}

Number convert(const Number& value, DType to, Rounding rounding) {
  const DType from = value.dtype();
  if (!is_float(to)) {
    if (rounding == Rounding::toward_zero) return value.to(to);
    if (rounding == Rounding::nearest_even) return value(Opcode::rint).to(to);
    return value(rounding == Rounding::up ? Opcode::ceil : Opcode::floor).to(to);
  }
  const Number nearest = value.to(to);
  if (rounding == Rounding::nearest_even) return nearest;
  const Number back = nearest.to(from);
  if (is_float(from)) return corrected(nearest, back<value, back> value, rounding);
  const double past_highest =
      std::ldexp(is_signed_integer(from) ? 0.5 : 1, static_cast<int>(bits_of(from)));
  return corrected(nearest, back < value, (back > value) | (nearest >= past_highest), rounding);
}

Number compute_rounded(Opcode code, const Numbers& operands, Rounding rounding) {
  const Numbers& x = operands;
  if (code == Opcode::sub) return compute_rounded(Opcode::add, {x[0], -x[1]}, rounding);
  // The mirror image gives a sum that cancels the sign which it has when rounding down.
  if (rounding == Rounding::down && code == Opcode::add)
    return -compute_rounded(code, {-x[0], -x[1]}, Rounding::up);
  if (rounding == Rounding::down && code == Opcode::fma)
    return -compute_rounded(code, {-x[0], x[1], -x[2]}, Rounding::up);
  const Number nearest = nearest_result(code, x);
  if (rounding == Rounding::nearest_even) return nearest;
  Numbers wide;
  Number overflows = nearest.is_infinite();
  for (const Number& operand : x) {
    wide.push_back(operand.to(f64));
    overflows = overflows & operand.is_finite();
  }
  if (code == Opcode::div) overflows = overflows & (x[1] != 0);
  const Number error = where(overflows, -nearest.to(f64), error_of(code, wide, nearest.to(f64)));
  return corrected(nearest, error > 0, error < 0, rounding);
}

}  // namespace iron::triton
