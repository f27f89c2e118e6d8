#include "compiler/tile/slope.h"

#include <bit>

#include "compiler/ir/walk.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

// How an integer may change over the grid: a bit for each axis on which it may rise, and then one
// for each on which it may fall.
using Trend = unsigned;
constexpr unsigned axes = 3;
constexpr Trend any_trend = (1U << (2 * axes)) - 1;

Trend reversed(Trend trend) { return ((trend << axes) | (trend >> axes)) & any_trend; }

Trend trend_of(const Op& op, const std::vector<Trend>& known) {
  using enum Opcode;
  if (op.code == group_id) return 1U << op.attributes.axis;
  if (op.code == group_count) return 0;
  if (!is_elementwise(op.code)) return any_trend;
  Trend all = 0;
  for (const ValueId operand : op.operands) all |= known[operand];
  switch (op.code) {
    case add:
    case mul:
    case min:
    case max:
    case shl: return all;
    case sub:
    case div:
    case shr: return known[op.operands[0]] | reversed(known[op.operands[1]]);
    default: return form_of(op.code) == Form::conversion ? all : all | reversed(all);
  }
}

}  // namespace

std::optional<Slope> find_slope(const Function& function) {
  std::vector<Trend> trends;
  for (ValueId value = 0; value < function.values.size(); ++value)
    trends.push_back(function.is_parameter(value) || function.is_constant(value) ? 0 : any_trend);

  std::optional<Slope> found;
  walk(function.body, [&](const Op& op) {
    if (op.results.size() == 1) trends[op.result()] = trend_of(op, trends);
    if (found || op.code != Opcode::for_range) return;
    const Trend length = trends[op.operands[1]] | reversed(trends[op.operands[0]]);
    if (!std::has_single_bit(length) ||
        !any_op(op, [](const Op& inner) { return inner.code == Opcode::dot; }))
      return;
    const auto bit = static_cast<unsigned>(std::countr_zero(length));
    found = Slope{bit % axes, bit < axes};
  });
  return found;
}

}  // namespace iron::passes::tiles
