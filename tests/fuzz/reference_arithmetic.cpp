#include "tests/fuzz/reference_arithmetic.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace iron::fuzz {
namespace {

template <class Integer>
Word on_integers(Operation operation, Word left, Word right) {
  using Unsigned = std::make_unsigned_t<Integer>;
  using Promoted = decltype(+Integer());
  using Wide = std::uint64_t;
  const auto from_word = [](Word word) {
    return static_cast<Integer>(
        sizeof(Integer) == 8
            ? static_cast<Wide>(std::int64_t{static_cast<std::int32_t>(word)} * 0x10001)
            : word);
  };
  const auto to_word = [](auto result) {
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): it is a number.
    const auto narrow = static_cast<Promoted>(result);
    return static_cast<Word>(sizeof(Integer) == 8
                                 ? static_cast<Wide>(narrow) ^ (static_cast<Wide>(narrow) >> 32)
                                 : static_cast<Wide>(narrow));
  };
  const Integer a = from_word(left);
  const Integer b = from_word(right);
  const auto x = static_cast<Wide>(+a);
  const auto y = static_cast<Wide>(+b);
  const Wide count = y % (8 * sizeof(Promoted));
  const bool by_minus_one = std::is_signed_v<Integer> && b == static_cast<Integer>(-1);
  switch (operation) {
    case Operation::add: return to_word(x + y);
    case Operation::subtract: return to_word(x - y);
    case Operation::multiply: return to_word(x * y);
    case Operation::divide:
      if (b == 0) return 0;
      return by_minus_one ? to_word(0 - x) : to_word(a / b);
    case Operation::remainder:
      if (b == 0) return to_word(a);
      return by_minus_one ? 0 : to_word(a % b);
    case Operation::minimum: return to_word(std::min(a, b));
    case Operation::maximum: return to_word(std::max(a, b));
    case Operation::negate: return to_word(0 - x);
    case Operation::absolute: return to_word(a > 0 ? x : 0 - x);
    case Operation::less: return a < b ? 1 : 0;
    case Operation::less_equal: return a <= b ? 1 : 0;
    case Operation::equal: return a == b ? 1 : 0;
    case Operation::shift_left: return to_word(x << count);
    case Operation::shift_right: return to_word(a >> count);
    case Operation::bit_and: return to_word(x & y);
    case Operation::bit_or: return to_word(x | y);
    case Operation::bit_xor: return to_word(x ^ ~y);
    case Operation::population: return to_word(std::popcount(static_cast<Unsigned>(a)));
    default: return to_word(std::countl_zero(static_cast<Unsigned>(a)));
  }
}

// Rounds to the dtype by scaling its last digit to the units place.
float rounded(DType dtype, float value) {
  if (dtype == f32 || !std::isfinite(value) || value == 0) return value;
  const int digits = dtype == f16 ? 11 : 8;
  const int last_digit = std::max(std::ilogb(value), dtype == f16 ? -14 : -126) - digits + 1;
  const float result = std::ldexp(std::nearbyint(std::ldexp(value, -last_digit)), last_digit);
  return dtype == f16 && std::abs(result) > 65504
             ? std::copysign(std::numeric_limits<float>::infinity(), value)
             : result;
}

Word saturated(float value, double lowest, double highest) {
  return std::isnan(value) ? 0
                           : static_cast<Word>(static_cast<std::int64_t>(
                                 std::clamp<double>(value, lowest, highest)));
}

Word on_floats(Operation operation, DType dtype, Word left, Word right) {
  const auto from_word = [&](Word word) {
    return rounded(dtype, static_cast<float>(static_cast<std::int16_t>(word)) / 16);
  };
  const auto to_word = [&](float value) {
    return std::isnan(value) ? 1 : std::bit_cast<Word>(rounded(dtype, value));
  };
  const float a = from_word(left);
  const float b = from_word(right);
  switch (operation) {
    case Operation::add: return to_word(a + b);
    case Operation::subtract: return to_word(a - b);
    case Operation::multiply: return to_word(a * b);
    case Operation::divide: return to_word(a / b);
    case Operation::minimum: return to_word(std::min(a, b));
    case Operation::maximum: return to_word(std::max(a, b));
    case Operation::negate: return to_word(-a);
    case Operation::absolute: return to_word(std::abs(a));
    case Operation::less: return a < b ? 1 : 0;
    case Operation::less_equal: return a <= b ? 1 : 0;
    case Operation::equal: return a == b ? 1 : 0;
    case Operation::square_root: return to_word(std::sqrt(a));
    case Operation::round_down: return to_word(std::floor(a));
    case Operation::round_away: return to_word(std::round(a));
    case Operation::multiply_add: return to_word(std::fma(a, b, a));
    default:
      return saturated(rounded(dtype, a / b), -2147483648.0, 2147483647.0) + saturated(a, 0, 255);
  }
}

}  // namespace

Word reference_operation(Operation operation, DType dtype, Word left, Word right) {
  switch (dtype) {
    case i8: return on_integers<std::int8_t>(operation, left, right);
    case u8: return on_integers<std::uint8_t>(operation, left, right);
    case i16: return on_integers<std::int16_t>(operation, left, right);
    case u16: return on_integers<std::uint16_t>(operation, left, right);
    case i32: return on_integers<std::int32_t>(operation, left, right);
    case u32: return on_integers<std::uint32_t>(operation, left, right);
    case i64: return on_integers<std::int64_t>(operation, left, right);
    case u64: return on_integers<std::uint64_t>(operation, left, right);
    default: return on_floats(operation, dtype, left, right);
  }
}

}  // namespace iron::fuzz
