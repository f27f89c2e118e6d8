#include "harness/ship/launcher/assumptions.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "compiler/emit/code_writer.h"
#include "harness/ship/launcher/checks.h"
#include "harness/ship/launcher/spelling.h"
#include "support/numbers.h"

namespace iron::runner::launcher {
namespace {

using ir::Opcode;

std::string range_name(ir::ValueId value) { return formatted("r{}", value); }

// The dtype's mask and sign bit, which is how the prelude knows it.
std::string dtype_in_c(DType dtype) {
  return formatted("UINT64_C({:#x}), UINT64_C({:#x})", all_ones(dtype),
                   is_signed_integer(dtype) || dtype == u64 ? sign_bit(dtype) : 0);
}

std::string range_of_position(const ir::Op& op) {
  const std::string count = formatted("(int64_t)groups[{}]", op.attributes.axis);
  if (op.code == Opcode::group_count) return formatted("iron_between({0}, {0})", count);
  return op.code == Opcode::group_id ? formatted("iron_between(0, {} - 1)", count)
                                     : "iron_anything()";
}

std::string range_of_operation(const ir::Function& function, const ir::Op& op) {
  using enum Opcode;
  const std::string a = range_name(op.operands.front());
  const std::string b = range_name(op.operands.back());
  const DType operand = function.dtype(op.operands.back());
  if (op.code == select)
    return formatted("iron_range_select({}, {}, {})", a, range_name(op.operands[1]), b);
  constexpr std::array of_booleans{bit_not, bit_and, bit_or};
  constexpr std::array of_numbers{add, sub, neg, mul, div, rem, shl,    shr,
                                  min, max, lt,  le,  eq,  ne,  bit_and};
  std::string found = "iron_anything()";
  if (form_of(op.code) == ir::Form::conversion) {
    found = a;
  } else if (operand == boolean && std::ranges::count(of_booleans, op.code) > 0) {
    found = formatted("iron_truth_{}({}, {})", info(op.code).name, a, b);
  } else if (operand != boolean && std::ranges::count(of_numbers, op.code) > 0) {
    found = formatted("iron_range_{}({}, {})", info(op.code).name, a, b);
  }
  return operand == u64 ? formatted("{}.low < 0 || {}.low < 0 ? iron_anything() : {}", a, b, found)
                        : found;
}

std::string range_in_c(const ir::Function& function, const ir::Op& op) {
  const std::string dtype = dtype_in_c(function.dtype(op.result()));
  if (op.operands.empty()) return formatted("iron_fit({}, {})", range_of_position(op), dtype);
  std::vector<std::string> are_points;
  for (const ir::ValueId operand : op.operands)
    are_points.push_back(formatted("iron_is_point({})", range_name(operand)));
  return formatted("{0} ? iron_point({1}, {2}) : iron_fit({3}, {2})", join(are_points, " && "),
                   expression_in_c(function, op), dtype, range_of_operation(function, op));
}

std::string formula_of(const ir::Function& function, const ir::Op& op,
                       const std::vector<std::string>& formulas) {
  using enum Opcode;
  static const std::map<Opcode, std::string_view> symbols{
      {add, " + "}, {sub, " - "}, {mul, " * "}, {div, " / "},     {rem, " % "},   {lt, " < "},
      {le, " <= "}, {eq, " == "}, {ne, " != "}, {bit_and, " & "}, {bit_or, " | "}};
  if (op.code == group_id) return formatted("program_id({})", op.attributes.axis);
  if (op.code == group_count) return formatted("num_programs({})", op.attributes.axis);
  if (op.operands.empty()) return "any";
  std::vector<std::string> operands;
  for (const ir::ValueId operand : op.operands) operands.push_back(formulas[operand]);
  if (form_of(op.code) == ir::Form::conversion) return operands[0];
  if (op.code == bit_not && function.dtype(op.result()) == boolean) return '!' + operands[0];
  if (op.code == mul && function.equals(op.operands[0], 1)) return operands[1];
  if (op.code == add && function.equals(op.operands[0], 0)) return operands[1];
  constexpr std::size_t longest = 200;
  const std::string formula = symbols.contains(op.code)
                                  ? formatted("({})", join(operands, symbols.at(op.code)))
                                  : formatted("{}({})", info(op.code).name, join(operands));
  return formula.size() > longest ? "..." : formula;
}

struct Condition {
  ir::ValueId value;
  std::string formula;
};

// Conjunctions are taken apart, so that a refusal names the part that is false.
std::vector<Condition> conditions_of(const ir::Function& function) {
  std::vector<std::string> formulas(function.values.size());
  std::vector<bool> is_required(function.values.size());
  for (const ir::Op& op : function.body.ops | std::views::reverse) {
    const bool is_conjunction = op.code == Opcode::bit_and && is_required[op.result()];
    if (op.code != Opcode::require && !is_conjunction) continue;
    if (is_conjunction) is_required[op.result()] = false;
    for (const ir::ValueId operand : op.operands) is_required[operand] = true;
  }
  std::vector<bool> varies(function.values.size());
  for (ir::ValueId id = 0; id < function.values.size(); ++id) {
    varies[id] = function.is_parameter(id);
    if (function.is_parameter(id)) formulas[id] = function.parameters[id].name;
    if (function.is_constant(id))
      formulas[id] = std::to_string(passes::range_of_leaf(function, id, {}).low);
  }
  for (const ir::Op& op : function.body.ops) {
    if (op.code == Opcode::require) continue;
    formulas[op.result()] = formula_of(function, op, formulas);
    varies[op.result()] =
        op.operands.empty() ||
        std::ranges::any_of(op.operands, [&](ir::ValueId v) { return varies[v]; });
  }
  std::vector<Condition> conditions;
  for (ir::ValueId id = 0; id < function.values.size(); ++id) {
    if (!is_required[id] || !varies[id]) continue;
    const std::string& formula = formulas[id];
    conditions.push_back(
        {id, formula.starts_with('(') ? formula.substr(1, formula.size() - 2) : formula});
  }
  return conditions;
}

}  // namespace

std::vector<std::string> describe_assumptions(const passes::Assumptions& assumptions) {
  std::vector<std::string> formulas;
  for (const Condition& one : conditions_of(assumptions.function)) formulas.push_back(one.formula);
  return formulas;
}

std::string assumptions_function(const passes::Assumptions& assumptions) {
  if (assumptions.is_empty()) return "";
  const ir::Function& function = assumptions.function;
  emit::CodeWriter out;
  out.open(
      "static int iron_check_assumptions(const uint64_t* groups, const iron_argument* arguments, iron_error* error)");
  const auto define = [&](ir::ValueId id, const std::string& range) {
    out.line("const iron_range r{} = {};", id, range);
    out.line("const uint64_t v{0} = (uint64_t)r{0}.low & UINT64_C({1:#x});", id,
             all_ones(function.dtype(id)));
    out.line("(void)v{};", id);
  };
  for (ir::ValueId id = 0; id < function.values.size(); ++id) {
    if (!function.is_parameter(id) && !function.is_constant(id)) continue;
    const std::string bits = function.is_parameter(id)
                                 ? formatted("arguments[{}].word", id)
                                 : formatted("UINT64_C({:#x})", function.bits(id));
    define(id, formatted("iron_point({}, {})", bits, dtype_in_c(function.dtype(id))));
  }
  for (const ir::Op& op : function.body.ops) {
    if (op.code != Opcode::require) define(op.result(), range_in_c(function, op));
  }
  for (const auto& [value, formula] : conditions_of(function)) {
    out.line("if (r{}.low != 1) return iron_fail(error, IRON_REFUSED, \"%s\", {});", value,
             literal(formatted("{} refuses this launch: it was built for those in which {}",
                               function.name, formula)));
  }
  out.line("(void)groups;");
  out.line("return IRON_OK;");
  out.close("\n");
  return out.text();
}

}  // namespace iron::runner::launcher
