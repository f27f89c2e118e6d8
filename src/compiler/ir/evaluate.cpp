#include "compiler/ir/evaluate.h"

#include <bit>
#include <cmath>

#include "support/numbers.h"

namespace iron::ir {
namespace {

using enum Opcode;

bool is_less(DType dtype, Bits a, Bits b) {
  if (is_float(dtype)) return to_double(dtype, a) < to_double(dtype, b);
  return is_signed_integer(dtype) ? sign_extend(dtype, a) < sign_extend(dtype, b) : a < b;
}

bool is_equal(DType dtype, Bits a, Bits b) {
  return is_float(dtype) ? to_double(dtype, a) == to_double(dtype, b) : a == b;
}

bool compare(Opcode code, DType dtype, Bits a, Bits b) {
  if (code == eq || code == ne) return is_equal(dtype, a, b) == (code == eq);
  return is_less(dtype, a, b) || (code == le && is_equal(dtype, a, b));
}

Bits quotient(DType dtype, Bits a, Bits b) {
  if (b == 0) return 0;
  if (!is_signed_integer(dtype)) return a / b;
  if (b == all_ones(dtype)) return 0 - a;
  return static_cast<Bits>(sign_extend(dtype, a) / sign_extend(dtype, b));
}

Bits high_product(DType dtype, Bits a, Bits b) {
  __extension__ using Wide = unsigned __int128;
  const auto extended = [&](Bits x) {
    return is_signed_integer(dtype) ? static_cast<Wide>(sign_extend(dtype, x)) : Wide{x};
  };
  return static_cast<Bits>(extended(a) * extended(b) >> bit_width(dtype));
}

std::optional<Bits> integer_arithmetic(Opcode code, DType dtype, Bits a, Bits b) {
  const Bits count = b % bit_width(dtype);
  switch (code) {
    case add: return a + b;
    case sub: return a - b;
    case mul: return a * b;
    case mulhi: return high_product(dtype, a, b);
    case div: return quotient(dtype, a, b);
    case rem: return a - (quotient(dtype, a, b) * b);
    case neg: return 0 - a;
    case abs: return is_less(dtype, a, 0) ? 0 - a : a;
    case min: return is_less(dtype, a, b) ? a : b;
    case max: return is_less(dtype, a, b) ? b : a;
    case shl: return a << count;
    case shr:
      return is_signed_integer(dtype) ? static_cast<Bits>(sign_extend(dtype, a) >> count)
                                      : a >> count;
    case bit_and: return a & b;
    case bit_or: return a | b;
    case bit_xor: return a ^ b;
    case bit_not: return ~a;
    case popcount: return std::popcount(a);
    case clz: return bit_width(dtype) - static_cast<unsigned>(std::bit_width(a));
    default: return std::nullopt;
  }
}

template <class T>
std::optional<T> float_arithmetic(Opcode code, T a, T b, T c) {
  switch (code) {
    case add: return a + b;
    case sub: return a - b;
    case mul: return a * b;
    case div: return a / b;
    case neg: return -a;
    case abs: return std::abs(a);
    case min: return std::isnan(b) || a < b || (a == b && std::signbit(a)) ? a : b;
    case max: return std::isnan(b) || a > b || (a == b && !std::signbit(a)) ? a : b;
    case fma: return std::fma(a, b, c);
    case copysign: return std::copysign(a, b);
    case fmod: return std::fmod(a, b);
    case sqrt: return std::sqrt(a);
    case rsqrt: return 1 / std::sqrt(a);
    case floor: return std::floor(a);
    case ceil: return std::ceil(a);
    case trunc: return std::trunc(a);
    case rint: return std::rint(a);
    case round: return std::round(a);
    default: return std::nullopt;
  }
}

Bits convert(DType from, DType to, Bits value) {
  if (is_float(from)) return from_double(to, to_double(from, value));
  if (to == boolean) return value != 0 ? 1 : 0;
  const std::int64_t extended = sign_extend(from, value);
  if (to == f64) return from_double(to, to_double(from, value));
  if (is_float(to)) {  // Straight to float, since a 64-bit integer would round twice via double.
    return from_double(
        to, is_signed_integer(from) ? static_cast<float>(extended) : static_cast<float>(value));
  }
  return (is_signed_integer(from) ? static_cast<Bits>(extended) : value) & all_ones(to);
}

}  // namespace

std::optional<Bits> evaluate(Opcode code, DType operand, DType result,
                             const std::array<Bits, 3>& operands) {
  const auto [a, b, c] = operands;
  switch (form_of(code)) {
    case Form::comparison: return compare(code, operand, a, b) ? 1 : 0;
    case Form::select: return a != 0 ? b : c;
    case Form::conversion: return code == cast ? convert(operand, result, a) : a;
    case Form::arithmetic: break;
    default: return std::nullopt;
  }
  if (!is_float(result)) {
    const auto bits = integer_arithmetic(code, result, a, b);
    return bits ? std::optional(*bits & all_ones(result)) : std::nullopt;
  }
  // An infinity of fp8 would saturate on its way back from f32.
  if (is_minifloat(result) && code == neg) return a ^ sign_bit(result);
  if (is_minifloat(result) && code == abs) return a & ~sign_bit(result);
  if (result == f64) {
    const auto value =
        float_arithmetic(code, to_double(f64, a), to_double(f64, b), to_double(f64, c));
    return value ? std::optional(from_double(f64, *value)) : std::nullopt;
  }
  const auto as_float = [&](Bits bits) { return static_cast<float>(to_double(result, bits)); };
  const auto value = float_arithmetic(code, as_float(a), as_float(b), as_float(c));
  return value ? std::optional(from_double(result, *value)) : std::nullopt;
}

}  // namespace iron::ir
