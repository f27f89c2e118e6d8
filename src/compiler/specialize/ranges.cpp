#include "compiler/specialize/ranges.h"

#include <algorithm>
#include <limits>

#include "compiler/ir/evaluate.h"
#include "support/numbers.h"

namespace iron::passes {
namespace {

using namespace ir;
using Bounded = std::optional<Range>;
using Wide = __int128_t;

Range point_of(DType dtype, std::uint64_t bits) {
  bits &= all_ones(dtype);
  const std::int64_t value =
      is_signed_integer(dtype) ? sign_extend(dtype, bits) : static_cast<std::int64_t>(bits);
  return {value, value};
}

Range all_of_dtype(DType dtype) {
  const DType counted = dtype == u64 ? i64 : dtype;
  return {point_of(counted, lowest_integer(counted)).low,
          point_of(counted, highest_integer(counted)).low};
}

Bounded spanning(std::initializer_list<Wide> values) {
  const auto [low, high] = std::minmax(values);
  if (low < std::numeric_limits<std::int64_t>::min() ||
      high > std::numeric_limits<std::int64_t>::max())
    return std::nullopt;
  return Range{static_cast<std::int64_t>(low), static_cast<std::int64_t>(high)};
}

Range truth_range(bool is_certain, bool is_possible) {
  return {is_certain ? 1 : 0, is_possible ? 1 : 0};
}

// x / 0 is 0, and x % 0 is x.
Bounded divided(Opcode code, Range a, Range b) {
  if (code == Opcode::rem) {
    if (a.low < 0) return std::nullopt;
    if (b.low > a.high) return a;
    return Range{0, b.low > 0 ? std::min(a.high, b.high - 1) : a.high};
  }
  if (b.low > 0) return spanning({a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high});
  return b.low == 0 ? spanning({0, a.low, a.high}) : std::nullopt;
}

Bounded shifted(Opcode code, Range a, Range count) {
  constexpr std::int64_t narrowest = 8;
  if (!count.is_point() || count.low < 0 || count.low >= narrowest) return std::nullopt;
  if (code == Opcode::shr) return Range{a.low >> count.low, a.high >> count.low};
  return spanning({Wide{a.low} * (1 << count.low), Wide{a.high} * (1 << count.low)});
}

// As on integers with no limit.
Bounded of_numbers(Opcode code, Range a, Range b) {
  using enum Opcode;
  switch (code) {
    case add: return spanning({Wide{a.low} + b.low, Wide{a.high} + b.high});
    case sub: return spanning({Wide{a.low} - b.high, Wide{a.high} - b.low});
    case neg: return spanning({-Wide{a.low}, -Wide{a.high}});
    case mul:
      return spanning(
          {Wide{a.low} * b.low, Wide{a.low} * b.high, Wide{a.high} * b.low, Wide{a.high} * b.high});
    case div:
    case rem: return divided(code, a, b);
    case shl:
    case shr: return shifted(code, a, b);
    case min: return Range{std::min(a.low, b.low), std::min(a.high, b.high)};
    case max: return Range{std::max(a.low, b.low), std::max(a.high, b.high)};
    case lt: return truth_range(a.high < b.low, a.low < b.high);
    case le: return truth_range(a.high <= b.low, a.low <= b.high);
    case eq: return truth_range(false, a.low <= b.high && b.low <= a.high);
    case ne: return truth_range(a.high < b.low || b.high < a.low, true);
    case bit_and: return b.low >= 0 ? Bounded({0, b.high}) : std::nullopt;
    default: return std::nullopt;
  }
}

Bounded of_booleans(Opcode code, Range a, Range b) {
  if (code == Opcode::bit_not) return Range{1 - a.high, 1 - a.low};
  if (code == Opcode::bit_and) return of_numbers(Opcode::min, a, b);
  return code == Opcode::bit_or ? of_numbers(Opcode::max, a, b) : std::nullopt;
}

Bounded of_position(const Op& op, const LaunchValues& launch) {
  const auto count = static_cast<std::int64_t>(launch.groups[op.attributes.axis]);
  if (op.code == Opcode::group_count) return Range{count, count};
  return op.code == Opcode::group_id ? Bounded({0, count - 1}) : std::nullopt;
}

Bounded of_computation(const Function& function, const Op& op, std::span<const Range> known) {
  const Range a = known[op.operands.front()];
  const Range b = known[op.operands.back()];
  const DType operand = function.dtype(op.operands.back());
  if (op.code == Opcode::select) {
    const Range taken = known[op.operands[1]];
    if (a.is_point()) return a.is_true() ? taken : b;
    return Range{std::min(taken.low, b.low), std::max(taken.high, b.high)};
  }
  if (operand == u64 && std::min(a.low, b.low) < 0) return std::nullopt;
  if (form_of(op.code) == Form::conversion) return a;
  return operand == boolean ? of_booleans(op.code, a, b) : of_numbers(op.code, a, b);
}

}  // namespace

Range range_of_leaf(const Function& function, ValueId value, const LaunchValues& launch) {
  return point_of(function.dtype(value),
                  function.is_parameter(value) ? launch.parameters[value] : function.bits(value));
}

Range range_of(const Function& function, const Op& op, std::span<const Range> known,
               const LaunchValues& launch) {
  const DType result = function.dtype(op.result());
  if (op.operands.empty()) return of_position(op, launch).value_or(all_of_dtype(result));

  if (std::ranges::all_of(op.operands, [&](ValueId value) { return known[value].is_point(); })) {
    std::array<Bits, 3> bits{};
    for (std::size_t k = 0; k < op.operands.size(); ++k) {
      bits.at(k) =
          static_cast<Bits>(known[op.operands[k]].low) & all_ones(function.dtype(op.operands[k]));
    }
    const auto value = evaluate(op.code, function.dtype(op.operands.back()), result, bits);
    return value ? point_of(result, *value) : all_of_dtype(result);
  }
  const Range limits = all_of_dtype(result);
  const Range found = of_computation(function, op, known).value_or(limits);
  return found.low < limits.low || found.high > limits.high ? limits : found;
}

}  // namespace iron::passes
